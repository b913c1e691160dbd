// One call of a math library: how it rejects an argument, reaches the host's memory and submits its work.
#pragma once

#include "api/arithmetic/job.hpp"
#include "device/call.hpp"

namespace warpcheck::math {

using device::Handle;
using device::StreamHandle;

// A library's own status codes.
struct Statuses {
  int bad_handle;
  int invalid_value;
  int not_supported;
  int failed;  // The device could not do the work.
  const char* (*name_of)(int status);
};

// What tells apart the functions that share a body, such as cublasSgemm and cublasDgemm.
struct Variant {
  const char* letters = "";
  Type type = CUDA_R_32F;
  int flavour = 0;  // The body gives it a meaning.
};

struct Form {
  std::string name;
  const Statuses* statuses = nullptr;
  Variant variant;
  bool is_wide = false;  // Its sizes have 64 bits.
};

class Request {
 public:
  // Runs `body(request, closure)`, and returns the library's status.
  static int run(const Form& form, void (*body)(Request&, void*), void* closure);

  device::Call& call() const { return call_; }
  const Form& form() const { return form_; }
  Type type() const { return form_.variant.type; }
  int flavour() const { return form_.variant.flavour; }

  // From here on, a bad argument is an error and not a warning, since work is lost.
  void computes() { computes_ = true; }
  // The status to give if the device turns the work down.
  void fails_with(int status) { status_ = status; }
  // These record a finding and end the call. The reason is a clause, such as "argument `m` is -1".
  [[noreturn]] void reject(int status, const std::string& reason);
  [[noreturn]] void reject_value(const std::string& reason) { reject(form_.statuses->invalid_value, reason); }
  [[noreturn]] void reject_as_unsupported(const std::string& reason) {
    reject(form_.statuses->not_supported, reason);
  }
  // For a bad argument that the library lets pass. The call goes on.
  void tolerate(report::Severity severity, const std::string& reason);
  // For what the library can do and the CPU device cannot. It ends the process.
  [[noreturn]] void refuse(const std::string& what) const;

  void require_at_least(std::string_view argument, int64_t value, int64_t least);
  // For an enumeration.
  void require_within(std::string_view argument, int64_t value, int64_t least, int64_t most);
  void require_given(std::string_view argument, const void* pointer);
  template <class T>
  T& given(std::string_view argument, T* pointer) {
    require_given(argument, static_cast<const void*>(pointer));
    return *pointer;
  }

  // The objects of one kind that the program has made.
  template <class Object>
  device::Handles<Object>& objects() const {
    return call_.platform().state<device::Handles<Object>>();
  }
  template <class Object>
  Object& object(std::string_view argument, Handle<Object> handle) {
    if (!objects<Object>().contains(handle)) reject_handle(argument, handle.value);
    return objects<Object>()[handle];
  }
  // The libraries free device memory along with a handle, which waits for the device.
  void wait_as_freeing_does();

  // Where the host finds an argument that must be in its own memory.
  std::byte* on_host(std::string_view argument, const void* pointer, size_t size, bool is_written);
  // The same as a column, which is taken now, or is given back once the work has ended.
  Matrix taken_from_host(std::string_view argument, const void* pointer, Type type, int64_t count = 1);
  Matrix returned_to_host(std::string_view argument, void* pointer, Type type);

  // The call is to wait for its work, though nothing goes back to the host.
  void waits() { waits_ = true; }
  // The work counts as a launch. The call waits for it only if something goes back to the host.
  void submit_work(StreamHandle stream, device::CheckedWork::Function work);
  void submit(StreamHandle stream, int64_t batch_size, Job::Step step);

 private:
  struct Returned {
    std::string argument;
    void* pointer;
    std::shared_ptr<std::vector<std::byte>> bytes;
  };

  Request(device::Call& call, const Form& form, int& status) : call_(call), form_(form), status_(status) {}

  [[noreturn]] void reject_handle(std::string_view argument, uintptr_t handle);

  device::Call& call_;
  const Form& form_;
  int& status_;
  bool computes_ = false;
  bool waits_ = false;
  std::vector<Returned> returned_;
};

// "argument `A`"
std::string argument_named(std::string_view name);
// A column in memory that the device reaches.
Matrix on_device(std::string name, const void* pointer, Type type, int64_t count = 1);

}  // namespace warpcheck::math
