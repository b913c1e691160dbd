// Takes a job and a count, and prints the seconds that the job took.
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

__global__ void touch(int* out, size_t mask) {
  out[(size_t{blockIdx.x} * blockDim.x + threadIdx.x) & mask] = 1;
}
__global__ void nothing() {}
__global__ void churn() {
  auto* block = static_cast<volatile int*>(malloc(16));
  *block = 1;
  free(const_cast<int*>(block));
}

namespace {

int* words(size_t count) {
  int* out = nullptr;
  cudaMalloc(&out, count * sizeof(int));
  return out;
}

void launch_often(size_t count) {
  int* out = words(32);
  for (size_t launch = 0; launch < count; ++launch) touch<<<1, 32>>>(out, 31);
}

void allocate_and_free(size_t count, bool is_managed) {
  std::vector<int*> pointers(count);
  for (int*& pointer : pointers) {
    is_managed ? cudaMallocManaged(&pointer, 256) : cudaMalloc(&pointer, 256);
    if (is_managed) *pointer = 1;
  }
  for (int* pointer : pointers) cudaFree(pointer);
}

// Each stream gets a launch, and the first then waits for them all. The streams may be capturing.
void fork_and_join(size_t count, bool captures) {
  int* rows = words(32 * count);
  std::vector<cudaStream_t> streams(count + 1);
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  if (captures) cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
  cudaEventRecord(event, streams[0]);
  for (size_t index = 1; index <= count; ++index) {
    cudaStreamWaitEvent(streams[index], event);
    touch<<<1, 32, 0, streams[index]>>>(rows + 32 * (index - 1), 31);
  }
  for (size_t index = 1; index <= count; ++index) {
    cudaEventRecord(event, streams[index]);
    cudaStreamWaitEvent(streams[0], event);
  }
  if (!captures) return;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamEndCapture(streams[0], &graph);
  cudaGraphInstantiate(&executable, graph);
  for (int launch = 0; launch < 2; ++launch) cudaGraphLaunch(executable, streams[0]);
}

void touch_each_gigabyte(size_t count) {
  int* huge = words(count << 28);
  for (size_t gigabyte = 0; gigabyte < count; ++gigabyte) touch<<<1, 32>>>(huge + (gigabyte << 28), 31);
}

}  // namespace

int main(int argc, char** argv) {
  const cudaError_t started = cudaFree(nullptr);
  if (argc < 3) return started;
  const std::map<std::string, void (*)(size_t)> jobs{
      {"elements", [](size_t count) { touch<<<count / 256, 256>>>(words(count), SIZE_MAX); }},
      {"faults", [](size_t count) { touch<<<count / 256, 256>>>(nullptr, SIZE_MAX); }},
      {"blocks", [](size_t count) { nothing<<<count, 32>>>(); }},
      {"launches", launch_often},
      {"allocations", [](size_t count) { allocate_and_free(count, false); }},
      {"managed allocations", [](size_t count) { allocate_and_free(count, true); }},
      {"device mallocs", [](size_t count) { churn<<<count / 250, 250>>>(); }},
      {"streams", [](size_t count) { fork_and_join(count, false); }},
      {"graph nodes", [](size_t count) { fork_and_join(count, true); }},
      {"untouched gigabytes", touch_each_gigabyte}};
  const auto start = std::chrono::steady_clock::now();
  jobs.at(argv[1])(std::stoul(argv[2]));
  cudaDeviceSynchronize();
  std::printf("%.9f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
