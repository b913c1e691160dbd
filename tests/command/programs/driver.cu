// Links the driver, and makes a call that is not supported only if it is given an argument.
#include <cuda.h>

int main(int argc, char** /*argv*/) { return argc > 1 ? cuCheckpointProcessUnlock(0, nullptr) : cuInit(0); }
