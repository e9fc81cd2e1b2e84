#include "tile/Compiler/Tools.h"

int main(int argc, char **argv) { return tile::runMain(argc, argv); }
