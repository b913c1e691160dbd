// Goes unchecked, or tries to, in the way that its argument names.
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void store(int* out, int index) { out[index] = 1; }
__global__ void idle() {}
__global__ void count_for_ever(volatile unsigned* out) {
  for (unsigned count = 0;; ++count) *out = count;
}
__global__ void wait_for_host(const volatile int* flag) {
  while (*flag == 0) {
  }
}

// Runs this program's fault in a child that gets no environment.
int start_bare_child(const std::string& how, char* self) {
  std::string fault = "fault";
  char* const arguments[]{self, fault.data(), nullptr};
  char* const nothing[]{nullptr};
  const std::string line = std::string(self) + " fault";
  pid_t child = 0;
  clearenv();
  if (how == "execve") execve(self, arguments, nothing);
  if (how == "execle") execle(self, self, "fault", nullptr, nothing);
  if (how == "execlp") execlp(self, self, "fault", nullptr);
  if (how == "posix_spawn") posix_spawn(&child, self, nullptr, nullptr, arguments, nothing);
  // NOLINTBEGIN(bugprone-command-processor): the shell is what is tested.
  if (how == "system") return std::system(line.c_str());
  if (how == "popen") return pclose(popen(line.c_str(), "r"));
  // NOLINTEND(bugprone-command-processor)
  wait(nullptr);
  return 0;
}

void leave(const std::string& how) {
  if (how == "_exit") _exit(0);
  if (how == "quick_exit") std::quick_exit(0);
  if (how == "exit_group") syscall(SYS_exit_group, 0);
  if (how == "exec") execlp("true", "true", nullptr);
  if (how == "abort") std::abort();
  if (how == "kill") std::raise(SIGKILL);
}

int main(int argc, char** argv) {
  const std::string mishap = argv[1];
  const std::string how = argc > 2 ? argv[2] : "";
  if (mishap == "child") return start_bare_child(how, argv[0]);
  if (mishap == "cleared") clearenv();
  int* word = nullptr;
  cudaMalloc(&word, sizeof(int));
  if (mishap == "fault" || mishap == "cleared") store<<<1, 1>>>(word, 1);
  if (mishap == "many_blocks") idle<<<2'000'000'000, 32>>>();
  if (mishap == "queued" || mishap == "endless") count_for_ever<<<1, 1>>>(reinterpret_cast<unsigned*>(word));
  if (mishap == "queued") leave(how);
  if (mishap == "endless") std::printf("%d\n", getpid()), std::fflush(stdout);
  if (mishap == "finished") idle<<<1, 1>>>(), cudaDeviceSynchronize(), leave(how);
  if (mishap == "fork" && fork() == 0) store<<<1, 1>>>(word, 1), std::exit(0);
  if (mishap == "held_up") {
    cudaLaunchHostFunc(nullptr, [](void* /*unused*/) { usleep(100'000); }, nullptr);
    store<<<1, 1>>>(word, 1);
    return 0;
  }
  if (mishap == "abandoned") {
    cudaMallocHost(&word, sizeof(int));
    *word = 0;
    wait_for_host<<<1, 1>>>(word);
    return 0;
  }
  wait(nullptr);
  cudaDeviceSynchronize();
}
