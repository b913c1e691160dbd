// Launches a kernel of its own, and then one in part.cu.
extern "C" void run_part(int index);

__global__ void own() {}

int main() {
  own<<<1, 1>>>();
  run_part(1);
}
