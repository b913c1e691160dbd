// Links the driver, and calls it only if it is given an argument.
#include <cuda.h>

int main(int argc, char** /*argv*/) { return argc > 1 ? cuInit(0) : 0; }
