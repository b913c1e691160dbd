// The second file of runtime.cu's program.
__constant__ int factor;

__device__ int scaled(int value) { return value * factor; }
__device__ int negated(int value) { return -value; }

__device__ int (*chosen)(int) = negated;
