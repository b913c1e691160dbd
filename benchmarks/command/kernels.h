// The benchmark's kernels, in the part of C that CUDA and OpenCL share.
#ifdef __CUDACC__
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define ATOMIC_ADD atomicAdd
#define LOCAL_X ((int)threadIdx.x)
#define LOCAL_Y ((int)threadIdx.y)
#define GROUP_X ((int)blockIdx.x)
#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#else
#define KERNEL __kernel void
#define GLOBAL __global
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD atomic_add
#define LOCAL_X ((int)get_local_id(0))
#define LOCAL_Y ((int)get_local_id(1))
#define GROUP_X ((int)get_group_id(0))
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#endif

// Every kernel takes the same arguments, and uses those that it needs.
#define ARGUMENTS \
  GLOBAL const float *a, GLOBAL const float *b, GLOBAL const int *indices, GLOBAL float *out, int n

// NOLINTBEGIN(misc-unused-parameters,misc-definitions-in-headers)
KERNEL saxpy(ARGUMENTS) {
  if (X < n) out[X] = 2 * a[X] + out[X];
}

KERNEL stencil(ARGUMENTS) {
  const int at = Y * n + X;
  if (X > 0 && Y > 0 && X < n - 1 && Y < n - 1)
    out[at] = a[at - 1] + a[at + 1] + a[at - n] + a[at + n] - 4 * a[at];
}

KERNEL matmul(ARGUMENTS) {
  SHARED float rows[16][16];
  SHARED float columns[16][16];
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    rows[LOCAL_Y][LOCAL_X] = a[Y * n + tile + LOCAL_X];
    columns[LOCAL_Y][LOCAL_X] = b[(tile + LOCAL_Y) * n + X];
    BARRIER();
    for (int k = 0; k < 16; ++k) sum += rows[LOCAL_Y][k] * columns[k][LOCAL_X];
    BARRIER();
  }
  out[Y * n + X] = sum;
}

KERNEL reduction(ARGUMENTS) {
  SHARED float sums[256];
  sums[LOCAL_X] = X < n ? a[X] : 0;
  for (int width = 128; width > 0; width /= 2) {
    BARRIER();
    if (LOCAL_X < width) sums[LOCAL_X] += sums[LOCAL_X + width];
  }
  if (LOCAL_X == 0) out[GROUP_X] = sums[0];
}

KERNEL histogram(ARGUMENTS) {
  if (X < n) ATOMIC_ADD((GLOBAL int*)out + (indices[X] & 255), 1);
}

// Eight entries a row.
KERNEL sparse(ARGUMENTS) {
  float sum = 0;
  for (int entry = X * 8; entry < X * 8 + 8 && X < n; ++entry) sum += a[entry] * b[indices[entry] & (n - 1)];
  if (X < n) out[X] = sum;
}

// In fixed point, so that every device gives the same counts.
KERNEL mandelbrot(ARGUMENTS) {
  const int real = X * 3072 / n - 2048;
  const int imaginary = Y * 2048 / n - 1024;
  int x = 0;
  int y = 0;
  int count = 0;
  for (; count < 64 && x * x + y * y <= 4 << 20; ++count) {
    const int next = ((x * x - y * y) >> 10) + real;
    y = ((x * y) >> 9) + imaginary;
    x = next;
  }
  out[Y * n + X] = count;
}
// NOLINTEND(misc-unused-parameters,misc-definitions-in-headers)
