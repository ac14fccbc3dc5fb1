/* A TLS 1.2 server of OpenSSL with a pre-shared key, over memory BIOs:
 *
 *   greystate build targets/examples/openssl.c -o openssl -- -lssl -lcrypto
 *
 * The inputs are abstract. The harness is the client: it makes each message from the handshake so far, in
 * whatever order it is asked. The cipher suite is PSK-NULL-SHA256, whose records carry a MAC and no
 * encryption, which keeps the client short. A step's output is the messages and alerts that the server sent.
 */
#include <greystate/harness.h>

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/kdf.h>
#include <openssl/ssl.h>
#include <stdbool.h>
#include <string.h>

enum { HELLO, KEY_EXCHANGE, CHANGE_CIPHER, FINISHED, DATA, WARNING, CLOSE_NOTIFY };

const gs_input gs_inputs[] = {
    [HELLO] = {.name = "hello"},
    [KEY_EXCHANGE] = {.name = "key_exchange"},
    [CHANGE_CIPHER] = {.name = "change_cipher"},
    [FINISHED] = {.name = "finished"},
    [DATA] = {.name = "data"},
    [WARNING] = {.name = "warning"},
    [CLOSE_NOTIFY] = {.name = "close_notify"},
    {0},
};

enum { KEY = 16, RANDOM = 32, HASH = 32, MASTER = 48, VERIFY = 12, MAX_BODY = 128 };

static SSL_CTX *context;
static EVP_KDF_CTX *prf;
static EVP_MD_CTX *transcript;
static SSL *server;

/* The key and the client's random are all zeros. */
static struct {
    uint8_t server_random[RANDOM], master[MASTER], mac_key[HASH];
    uint64_t sequence;
    bool use_mac, is_closed;
} client;

static unsigned get_psk(SSL *ssl, const char *identity, unsigned char *key, unsigned capacity) {
    (void)ssl, (void)identity, (void)capacity;
    memset(key, 0, KEY);
    return KEY;
}

static void on_message(int is_sent, int version, int type, const void *message, size_t size, SSL *ssl,
                       void *unused) {
    (void)version, (void)ssl, (void)unused;
    const uint8_t *bytes = message;
    if (is_sent && type == SSL3_RT_ALERT) {
        gs_output("alert:%u", bytes[1]);
    } else if (is_sent && type == SSL3_RT_CHANGE_CIPHER_SPEC) {
        gs_output("change_cipher");
    } else if (is_sent && type == SSL3_RT_HANDSHAKE) {
        EVP_DigestUpdate(transcript, bytes, size);
        if (bytes[0] == SSL3_MT_SERVER_HELLO)
            memcpy(client.server_random, bytes + 6, RANDOM);
        gs_output(bytes[0] == SSL3_MT_SERVER_HELLO  ? "server_hello"
                  : bytes[0] == SSL3_MT_SERVER_DONE ? "hello_done"
                  : bytes[0] == SSL3_MT_FINISHED    ? "finished"
                                                    : "other");
    }
}

void gs_init(void) {
    context = SSL_CTX_new(TLS_server_method());
    EVP_KDF *kdf = EVP_KDF_fetch(NULL, "TLS1-PRF", NULL);
    prf = EVP_KDF_CTX_new(kdf);
    EVP_KDF_free(kdf);
    transcript = EVP_MD_CTX_new();
    if (!context || !prf || !SSL_CTX_set_cipher_list(context, "PSK-NULL-SHA256:@SECLEVEL=0"))
        gs_error("this OpenSSL has no PSK-NULL-SHA256");
    SSL_CTX_set_options(context,
                        SSL_OP_ALLOW_CLIENT_RENEGOTIATION | SSL_OP_ALLOW_UNSAFE_LEGACY_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_psk_server_callback(context, get_psk);
    SSL_CTX_set_msg_callback(context, on_message);
}

void gs_reset(void) {
    SSL_free(server);
    ERR_clear_error();
    server = SSL_new(context);
    SSL_set_bio(server, BIO_new(BIO_s_mem()), BIO_new(BIO_s_null()));
    SSL_set_accept_state(server);
    EVP_DigestInit_ex(transcript, EVP_sha256(), NULL);
    memset(&client, 0, sizeof client);
}

static void derive_key(uint8_t *secret, size_t secret_size, char *label, uint8_t *seed, size_t seed_size,
                       uint8_t *out, size_t size) {
    OSSL_PARAM parameters[] = {OSSL_PARAM_utf8_string(OSSL_KDF_PARAM_DIGEST, "SHA256", 6),
                               OSSL_PARAM_octet_string(OSSL_KDF_PARAM_SECRET, secret, secret_size),
                               OSSL_PARAM_octet_string(OSSL_KDF_PARAM_SEED, label, strlen(label)),
                               OSSL_PARAM_octet_string(OSSL_KDF_PARAM_SEED, seed, seed_size), OSSL_PARAM_END};
    EVP_KDF_CTX_reset(prf);
    if (EVP_KDF_derive(prf, out, size, parameters) != 1)
        gs_error("cannot derive a key");
}

static void send_record(uint8_t type, const void *body, size_t size) {
    /* The MAC covers the sequence number, then the record as it would be without a MAC. */
    uint8_t block[8 + 5 + MAX_BODY + HASH] = {[8] = type, 3, 3, 0, (uint8_t)size};
    memcpy(block + 13, body, size);
    if (client.use_mac) {
        for (int i = 0; i < 8; i++)
            block[i] = (uint8_t)(client.sequence >> (56 - 8 * i));
        client.sequence++;
        EVP_Q_mac(NULL, "HMAC", NULL, "SHA256", NULL, client.mac_key, HASH, block, 13 + size,
                  block + 13 + size, HASH, NULL);
        size += HASH;
        block[12] = (uint8_t)size;
    }
    BIO_write(SSL_get_rbio(server), block + 8, (int)(5 + size));
}

static void send_handshake(uint8_t type, const void *body, size_t size) {
    uint8_t message[MAX_BODY] = {type, 0, 0, (uint8_t)size};
    memcpy(message + 4, body, size);
    EVP_DigestUpdate(transcript, message, 4 + size);
    send_record(SSL3_RT_HANDSHAKE, message, 4 + size);
}

static void send_hello(void) {
    /* No session; one suite; no compression. */
    static const uint8_t hello[] = {3, 3, [2 + RANDOM] = 0, 0, 2, 0x00, 0xb0, 1, 0};
    EVP_DigestInit_ex(transcript, EVP_sha256(), NULL);
    send_handshake(SSL3_MT_CLIENT_HELLO, hello, sizeof hello);
}

static void send_key_exchange(void) {
    uint8_t premaster[2 * (2 + KEY)] = {[1] = KEY, [2 + KEY + 1] = KEY};
    uint8_t randoms[2 * RANDOM] = {0};
    memcpy(randoms + RANDOM, client.server_random, RANDOM);
    derive_key(premaster, sizeof premaster, "master secret", randoms, sizeof randoms, client.master, MASTER);
    send_handshake(SSL3_MT_CLIENT_KEY_EXCHANGE, "\0\2me", 4);
}

static void send_change_cipher(void) {
    send_record(SSL3_RT_CHANGE_CIPHER_SPEC, "\1", 1);
    uint8_t randoms[2 * RANDOM] = {0};
    memcpy(randoms, client.server_random, RANDOM);
    derive_key(client.master, MASTER, "key expansion", randoms, sizeof randoms, client.mac_key, HASH);
    client.use_mac = true;
    client.sequence = 0;
}

static void send_finished(void) {
    uint8_t hash[HASH];
    uint8_t verify[VERIFY];
    EVP_MD_CTX *copy = EVP_MD_CTX_new();
    EVP_MD_CTX_copy_ex(copy, transcript);
    EVP_DigestFinal_ex(copy, hash, NULL);
    EVP_MD_CTX_free(copy);
    derive_key(client.master, MASTER, "client finished", hash, HASH, verify, VERIFY);
    send_handshake(SSL3_MT_FINISHED, verify, VERIFY);
}

static void send_input(unsigned input) {
    if (input == HELLO)
        send_hello();
    else if (input == KEY_EXCHANGE)
        send_key_exchange();
    else if (input == CHANGE_CIPHER)
        send_change_cipher();
    else if (input == FINISHED)
        send_finished();
    else if (input == WARNING || input == CLOSE_NOTIFY)
        send_record(SSL3_RT_ALERT, (uint8_t[]){SSL3_AL_WARNING, input == WARNING ? SSL_AD_USER_CANCELLED : 0},
                    2);
    else
        send_record(SSL3_RT_APPLICATION_DATA, "ping", 4);
}

void gs_step(unsigned input, const uint8_t *data, size_t size) {
    (void)data, (void)size;
    if (!client.is_closed) {
        send_input(input);
        char received[MAX_BODY];
        int result = 0;
        while ((result = SSL_read(server, received, sizeof received)) > 0)
            gs_output("received");
        client.is_closed = SSL_get_error(server, result) != SSL_ERROR_WANT_READ;
    }
    if (client.is_closed)
        gs_output("closed");
}
