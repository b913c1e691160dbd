// Where the CPU device comes into a process: before each object's constructors run.
#include "api/compilers/compilers.hpp"
#include "api/math/takeover.hpp"
#include "api/python/interpreter.hpp"
#include "api/runtime/takeover.hpp"
#include "device/process.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void __asan_init();
extern "C" void __tsan_init();

namespace {

void take_over_new_objects() {
  for (const auto& object : warpcheck::loader::newly_loaded_objects()) {
    warpcheck::runtime::take_over(object);
    warpcheck::compilers::take_over_nvrtc(object);
    warpcheck::compilers::take_over_nvjitlink(object);
    warpcheck::math::take_over(object);
  }
}

// The frameworks' own libraries hold PTX for the newest card, which would otherwise be chosen.
void choose_card_for_python() {
  using namespace warpcheck::device;
  const Lock lock = Process::instance().lock();
  Process::instance().prefer_card(Card::for_arch(80));
}

// A program built with -pg defines the hook below for itself, and so hides ours.
[[gnu::constructor]] void take_over_first_objects() {
  take_over_new_objects();
  warpcheck::python::hook_interpreter(choose_card_for_python);
}

}  // namespace

// Every object's start-up code calls this profiling hook, if it is defined, before its constructors. That may
// be before this library's too, which would have started the sanitizer of a build that has one.
extern "C" [[gnu::visibility("default"), gnu::no_sanitize("address", "thread")]] void __gmon_start__() {
#ifdef __SANITIZE_ADDRESS__
  __asan_init();
#elif defined(__SANITIZE_THREAD__)
  __tsan_init();
#endif
  take_over_new_objects();
}
// NOLINTEND(bugprone-reserved-identifier)
