install(DIRECTORY . DESTINATION share/greystate/examples PATTERN CMakeLists.txt EXCLUDE)
# Never built: it gives editors and clang-tidy the examples' flags, such as where Debian keeps llhttp.h.
add_library(examples OBJECT EXCLUDE_FROM_ALL
  ftp.c
  hidden_command.c
  llhttp.c
  nghttp2.c
  openssl.c
  turnstile.c
  undo.c
)
target_include_directories(examples SYSTEM PRIVATE /usr/share/include/llhttp)
