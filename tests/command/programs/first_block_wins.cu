// Whichever block comes first takes the slot of its own number, and there is one slot too few for the last
// block. With an argument, each block also waits for the one before it, which is correct in any order of
// starting.
__global__ void claim(unsigned* tickets, int* slots) {
  if (atomicAdd(tickets, 1) == 0) slots[blockIdx.x] = 1;
}

__global__ void take_turns(unsigned* turn) {
  while (atomicAdd(turn, 0) != blockIdx.x) {
  }
  atomicAdd(turn, 1);
}

int main(int argc, char** /*argv*/) {
  unsigned* counter = nullptr;
  int* slots = nullptr;
  cudaMalloc(&counter, sizeof *counter);
  cudaMalloc(&slots, 19 * sizeof *slots);
  cudaMemset(counter, 0, sizeof *counter);
  if (argc == 1) claim<<<20, 1>>>(counter, slots);
  if (argc > 1) take_turns<<<600, 1>>>(counter);
  return cudaDeviceSynchronize();
}
