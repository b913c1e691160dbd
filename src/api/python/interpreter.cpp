#include "api/python/interpreter.hpp"

#include <atomic>
#include <cstdio>
#include <filesystem>

#include "loader/refusal.hpp"

namespace warpcheck::python {
namespace {

const std::filesystem::path& device_file() {
  static const auto* const path = new std::filesystem::path([] {
    Dl_info own{};
    dladdr(reinterpret_cast<void*>(&device_file), &own);
    std::error_code ignored;
    return std::filesystem::canonical(own.dli_fname, ignored);
  }());
  return *path;
}

// The package lies beside the device. In a wheel, it is the folder around the installation.
std::filesystem::path startup_file() {
  std::error_code ignored;
  const std::filesystem::path folder = device_file().parent_path();
  const std::filesystem::path beside = folder / "python/warpcheck/_startup.py";
  return std::filesystem::weakly_canonical(exists(beside, ignored) ? beside : folder / "../../_startup.py",
                                           ignored);
}

void run_startup_file() {
  constexpr int kFileInput = 257;
  const std::filesystem::path path = startup_file();
  report::fold_frames_under(path.parent_path() / "");
  std::FILE* file = std::fopen(path.c_str(), "re");
  void* globals = python_function<void*()>("PyDict_New")();
  const auto run =
      python_function<void*(std::FILE*, const char*, int, void*, void*, int, void*)>("PyRun_FileExFlags");
  if (file == nullptr || run(file, path.c_str(), kFileInput, globals, globals, 1, nullptr) == nullptr)
    loader::refuse("Python cannot run " + path.string(),
                   "install warpcheck again, and use Python 3.10 or later");
}

int on_audit_event(const char* event, void* /*arguments*/, void* prepare) {
  static std::atomic<bool> has_started;
  if (has_started || std::string_view(event) != "import" || python_function<int()>("Py_IsInitialized")() == 0)
    return 0;
  has_started = true;
  follow_python_frames();
  reinterpret_cast<void (*)()>(prepare)();
  run_startup_file();
  return 0;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const char* warpcheck_device_file() {
  return device_file().c_str();
}

void hook_interpreter(void (*prepare)()) {
  if (const auto add = python_function<int(decltype(on_audit_event)*, void*)>("PySys_AddAuditHook"))
    add(on_audit_event, reinterpret_cast<void*>(prepare));
}

}  // namespace warpcheck::python
