// A second file of a program, or a shared library.
__global__ void store_in_part(int* out, int index) { out[index] = 1; }

extern "C" void run_part(int index) {
  int* out = nullptr;
  cudaMalloc(&out, sizeof(int));
  store_in_part<<<1, 1>>>(out, index);
  cudaDeviceSynchronize();
}
