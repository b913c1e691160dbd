// Makes the request of the runtime that its argument names.
#include <cstdio>
#include <string>

__global__ void idle() {}

int main(int /*argc*/, char** argv) {
  const std::string what = argv[1];
  if (what == "io_memory") cudaHostRegister(argv, 8, cudaHostRegisterIoMemory);
  if (what == "programmatic_edge") {
    cudaGraph_t graph = nullptr;
    cudaGraphNode_t nodes[2];
    cudaGraphCreate(&graph, 0);
    for (cudaGraphNode_t& node : nodes) cudaGraphAddEmptyNode(&node, graph, nullptr, 0);
    cudaGraphEdgeData edge{};
    edge.type = cudaGraphDependencyTypeProgrammatic;
    cudaGraphAddDependencies(graph, &nodes[0], &nodes[1], &edge, 1);
  }
  if (what == "card") {
    cudaDeviceProp card{};
    cudaGetDeviceProperties(&card, 0);
    std::printf("%d.%d %d %d %zu\n", card.major, card.minor, card.maxThreadsPerMultiProcessor,
                card.maxBlocksPerMultiProcessor, card.sharedMemPerMultiprocessor >> 10);
  }
  idle<<<2, 1>>>();
}
