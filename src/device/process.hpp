// The root of the device's state in a process, which every API shares.
#pragma once

#include "device/modules.hpp"
#include "device/platform.hpp"

namespace warpcheck::device {

// Never destroyed, since programs call CUDA from their own static destructors.
class Process {
 public:
  static Process& instance();

  // A forked process has only one thread, and may have been given the lock held, so there this locks nothing.
  Lock lock() { return is_forked_ ? Lock() : Lock(mutex_); }
  // CUDA cannot be used in a process that was forked after it had been.
  bool is_forked() const { return is_forked_; }

  // The rest of this group needs the lock.
  Modules& modules() { return modules_; }
  // For a caller that will load its code later. The user's --arch comes first, and once the platform exists
  // it is too late. Without either, the card is the oldest that can run the modules loaded so far, or
  // sm_80 if there are none.
  void prefer_card(const Card& card) { preferred_card_ = &card; }
  // Made on first use, so that a process which never uses CUDA pays nothing.
  Platform& platform();
  bool has_platform() const { return platform_ != nullptr; }

  // These take the lock. The first lets the work that the program has issued end.
  void drain();
  void unload(Module& module);
  void finish();

 private:
  std::mutex mutex_;
  bool is_forked_ = false;
  Modules modules_;
  const Card* preferred_card_ = nullptr;
  Platform* platform_ = nullptr;
};

// Destroying it does nothing, since programs call CUDA from their own thread_local destructors.
struct ThreadState {
  int device = 0;  // That of its current context, or else of the last that it had.
  int context = kNoContext;
  std::vector<int>* pushed = nullptr;  // The contexts that lie under the current one.
  uint64_t number = 0;                 // Given when it first needs one. Unlike its id, it is never reused.
  CaptureMode capture_mode = CaptureMode::global;
};
ThreadState& this_thread();

}  // namespace warpcheck::device
