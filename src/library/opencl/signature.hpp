// A kernel's parameters: the user's own, and then those that WC_CHECKS adds.
#pragma once

#include "library/opencl/calls.hpp"

namespace warpcheck::library::opencl {

// Asked anew for every call, since nothing tells when a handle has come to mean another kernel.
class Signature {
 public:
  Signature(const Caller& caller, _cl_kernel* kernel);

  const std::string& name() const { return name_; }
  const std::vector<std::string>& own_parameters() const { return own_; }
  bool has_checks() const { return !added_.empty(); }

  void set(unsigned index, detail::opencl_argument argument) const;
  void set_log(_cl_mem* log, uint32_t launch_site) const;

  [[noreturn]] void refuse(int error, const std::string& message, std::string help = "") const;

 private:
  uint64_t bytes_of(unsigned index, detail::opencl_argument argument) const;
  template <class T>
  void set_added(std::string_view name, const T& value) const;

  Caller caller_;
  _cl_kernel* kernel_;
  std::string name_;
  std::vector<std::string> own_;
  std::vector<std::string> added_;
};

}  // namespace warpcheck::library::opencl
