#include "tile/Compiler/Tools.h"

int main(int argc, char **argv) { return tile::optMain(argc, argv); }
