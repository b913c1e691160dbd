// Has no CUDA of its own. Loads a library twice, and calls it each time.
#include <dlfcn.h>

int main(int /*argc*/, char** argv) {
  for (int index = 0; index < 2; ++index) {
    void* library = dlopen(argv[1], RTLD_NOW);
    reinterpret_cast<void (*)(int)>(dlsym(library, "run_part"))(index);
    dlclose(library);
  }
}
