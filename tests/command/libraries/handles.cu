// Takes a library's file, the prefix of its handle's functions, and perhaps one more function to call.
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  void* library = dlopen(argv[1], RTLD_NOW);
  if (library == nullptr) return 77;
  const auto call = [&](const std::string& name, auto... arguments) {
    std::printf(
        "%d ", reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(library, name.c_str()))(arguments...));
  };
  const std::string prefix = argv[2];
  const std::string version = prefix == "cublas" ? "_v2" : "";
  void* handle = nullptr;
  if (prefix == "ncclComm") {
    struct {
      std::array<char, 128> bytes;
    } id{};
    call("ncclGetUniqueId", &id);
    call("ncclCommInitRank", &handle, 2, id, 1);
  } else {
    call(prefix + "Create" + version, &handle);
    call(prefix + "SetStream" + version, handle, nullptr);
  }
  if (argc > 3) call(argv[3], handle);
  call(prefix + "Destroy" + version, handle);
}
