/* A maze with keys, doors and pits. Each treasure is a finding.
 *
 *   #  wall    a-c  keys    A-C  their doors    o  a pit, which leads back to the start    1-7  treasures */
#include <greystate/harness.h>

#include <stdbool.h>

const gs_input gs_inputs[] = {{.name = "north"}, {.name = "east"}, {.name = "south"}, {.name = "west"}, {0}};

/* clang-format off */
static const char maze[][32] = {
    "###############################",
    "#     #       #     #       #6#",
    "# ### # ##### # ### # ##### # #",
    "#   #   #1  #   #3# B   o #   #",
    "### ##### # ##### # ### # #####",
    "#   #     #o      #   #   #  c#",
    "# ### ####### # ##### ### # # #",
    "#     #a    #   C   #       # #",
    "# ######### ##### # ######### #",
    "#     o           ###5        #",
    "# ###   ######A################",
    "#  2#######         #   #     #",
    "#########4# #o### # # # # ### #",
    "#########     b#    C #   #7  #",
    "###############################",
};
/* clang-format on */

static int row = 1, column = 1;
static bool keys[3];

void gs_step(unsigned input, const uint8_t *data, size_t size) {
    (void)data, (void)size;
    static const int down[] = {-1, 0, 1, 0}, right[] = {0, 1, 0, -1};
    char cell = maze[row + down[input]][column + right[input]];
    if (cell == '#') {
        gs_output("wall");
        return;
    }
    if (cell >= 'A' && cell <= 'C' && !keys[cell - 'A']) {
        gs_output("locked");
        return;
    }
    row += down[input];
    column += right[input];
    if (cell >= '1' && cell <= '7')
        gs_error("treasure_%c", cell);
    if (cell == 'o') {
        row = column = 1;
        gs_output("fell");
    } else if (cell >= 'a' && cell <= 'c' && !keys[cell - 'a']) {
        keys[cell - 'a'] = true;
        gs_output("key");
    } else {
        gs_output("moved");
    }
}
