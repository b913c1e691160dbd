// Where the checks for a GPU come into a process: before each object's constructors run.
#include "api/compilers/compilers.hpp"
#include "api/python/interpreter.hpp"
#include "report/gpu_notes.hpp"

const char* warpcheck::report::journal_variable() { return kGpuJournalVariable; }

namespace {

// What a program compiles as it runs must keep its PTX.
void wrap_new_compilers() {
  for (const auto& object : warpcheck::loader::newly_loaded_objects()) {
    warpcheck::compilers::take_over_nvrtc(object);
    warpcheck::compilers::take_over_nvjitlink(object);
  }
}

[[gnu::constructor]] void start() {
  wrap_new_compilers();
  warpcheck::python::hook_interpreter([] {});
}

}  // namespace

// Every object's start-up code calls this profiling hook, if it is defined.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] void __gmon_start__() { wrap_new_compilers(); }
