// The memory model's classic shapes: `litmus SHAPE SCOPE STYLE DISTANCE FLAW`. test_litmus.py has the
// verdicts.
#include <string>
#include <vector>

enum Shape {
  message,
  write_write,
  read_write,
  write_read_causality,
  chain,
  release_sequence,
  lock,
  store_buffering
};
enum Scope { block, device, whole_system };
enum Style { fences, release_acquire };
enum Flaw { none, no_release, no_acquire, plain_flag };

#define IN_SCOPE(scope, before, after, ...)                             \
  if ((scope) == block) asm volatile(before ".cta" after __VA_ARGS__);  \
  if ((scope) == device) asm volatile(before ".gpu" after __VA_ARGS__); \
  if ((scope) == whole_system) asm volatile(before ".sys" after __VA_ARGS__)

// NOLINTBEGIN(bugprone-branch-clone,bugprone-infinite-loop): clang-tidy does not read inline PTX.
struct Recipe {
  Scope scope;
  Style style;
  Flaw flaw;

  __device__ Recipe flawless() const { return {scope, style, none}; }
  __device__ void fence() const { IN_SCOPE(scope, "fence.sc", ";", :: : "memory"); }

  __device__ __noinline__ void signal(int* flag, int value) const {
    if (style == fences && flaw != no_release) fence();
    if (flaw == plain_flag) {
      *flag = value;
    } else if (style == release_acquire && flaw != no_release) {
      IN_SCOPE(scope, "st.release", ".s32 [%0], %1;", ::"l"(flag), "r"(value) : "memory");
    } else {
      IN_SCOPE(scope, "st.relaxed", ".s32 [%0], %1;", ::"l"(flag), "r"(value) : "memory");
    }
  }

  __device__ __noinline__ int look(int* flag) const {
    int seen = 0;
    if (style == release_acquire && flaw != no_acquire) {
      IN_SCOPE(scope, "ld.acquire", ".s32 %0, [%1];", : "=r"(seen) : "l"(flag) : "memory");
    } else {
      IN_SCOPE(scope, "ld.relaxed", ".s32 %0, [%1];", : "=r"(seen) : "l"(flag) : "memory");
    }
    if (style == fences && flaw != no_acquire) fence();
    return seen;
  }

  __device__ void await(int* flag, int value) const {
    while (look(flag) != value) {
    }
  }

  // Spins until a relaxed update has changed the flag.
  __device__ __noinline__ void swap(int* flag, int from, int to) const {
    for (int seen = -1; seen != from;) {
      IN_SCOPE(scope, "atom.relaxed", ".cas.b32 %0, [%1], %2, %3;", : "=r"(seen) : "l"(flag), "r"(from),
               "r"(to) : "memory");
    }
  }
};
// NOLINTEND(bugprone-branch-clone,bugprone-infinite-loop)

struct Cells {
  int data;
  int first;
  int second;
  int seen[3];
};

__device__ void play(Shape shape, Recipe recipe, int role, Cells& cells) {
  if (shape == lock) {
    recipe.swap(&cells.first, 0, 1);
    recipe.await(&cells.first, 1);
    ++cells.data;
    return recipe.signal(&cells.first, 0);
  }
  if (shape == store_buffering) {
    if (role == 2) return;
    recipe.signal(role == 0 ? &cells.first : &cells.second, 1);
    recipe.fence();
    if (recipe.look(role == 0 ? &cells.second : &cells.first) == 0) cells.data = 1 + role;
    return;
  }
  const bool has_middle = shape == write_read_causality || shape == chain || shape == release_sequence;
  if (role == 0) {
    if (shape == read_write) {
      cells.seen[0] = cells.data;
    } else {
      cells.data = 1;
    }
    recipe.signal(&cells.first, 1);
  } else if (role == 1 && shape == release_sequence) {
    recipe.swap(&cells.first, 1, 2);
  } else if (role == 1 && has_middle) {
    (shape == chain ? recipe.flawless() : recipe).await(&cells.first, 1);
    if (shape == write_read_causality) cells.seen[1] = cells.data;
    recipe.flawless().signal(&cells.second, 1);
  } else if (role == 2) {
    int* flag = shape == chain || shape == write_read_causality ? &cells.second : &cells.first;
    (shape == write_read_causality ? recipe.flawless() : recipe)
        .await(flag, shape == release_sequence ? 2 : 1);
    if (shape == write_write || shape == read_write) {
      cells.data = 2;
    } else {
      cells.seen[2] = cells.data;
    }
  }
}

// Three threads take part, `distance` apart in a grid of blocks of 96.
__global__ void litmus(Shape shape, Recipe recipe, int distance, Cells* cells) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (thread % distance == 0 && thread / distance < 3) play(shape, recipe, thread / distance, *cells);
}

int main(int argc, char** argv) {
  std::vector<int> choices;
  for (int index = 1; index < argc; ++index) choices.push_back(std::stoi(argv[index]));
  Cells* cells = nullptr;
  cudaMalloc(&cells, sizeof(Cells));
  cudaMemset(cells, 0, sizeof(Cells));
  const Recipe recipe{Scope(choices.at(1)), Style(choices.at(2)), Flaw(choices.at(4))};
  litmus<<<3, 96>>>(Shape(choices.at(0)), recipe, choices.at(3), cells);
  return cudaDeviceSynchronize();
}
