#include "device/call.hpp"

#include <fmt/format.h>

#include "loader/ample_stack.hpp"
#include "loader/host_stack.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::device {
namespace {

// A launch that fails is an error, since its kernel goes unchecked. Programs often handle other failures.
void describe_failure(report::Finding& finding, const Caller& caller, Error error) {
  const char* code = caller.name_of_error(error);
  finding.details["error"] = code;
  if (caller.launches) {
    finding.kind = report::Kind::invalid_launch;
    finding.message = fmt::format("the launch does not run, and gives {}", code);
  } else {
    finding.kind = report::Kind::api_error;
    finding.severity = report::Severity::warning;
    finding.message = fmt::format("{} failed with {}", caller.name, code);
  }
  if (error == Error::called_in_callback) {
    finding.help = "a host function on a stream must not call CUDA; have it signal another thread";
  } else if (error == Error::called_after_fork) {
    finding.notes.emplace_back("this process was forked from one that had used CUDA, so it cannot use CUDA");
    finding.help = "fork before the first CUDA call, or start the child with exec or posix_spawn";
  } else if (error == Error::not_initialized) {
    finding.help = "call cuInit first";
  } else if (error == Error::no_context) {
    finding.help = "each thread needs a current context; make one current with cuCtxSetCurrent";
  }
}

// There is no reporter yet, or its locks may have been inherited held, so this goes straight to the journal.
void report_call_without_device(const Caller& caller, Error error) {
  static std::array<std::atomic<bool>, 2> is_reported;
  if (caller.name_of_error == nullptr || is_reported.at(caller.launches ? 1 : 0).exchange(true)) return;
  report::Finding finding;
  describe_failure(finding, caller, error);
  loader::record_here(std::move(finding));
}

Error obstacle_to(const Caller& caller) {
  Process& process = Process::instance();
  if (process.is_forked()) return Error::called_after_fork;
  if (!caller.needs_initialization) return Error::none;
  const Lock lock = process.lock();
  return process.has_platform() ? Error::none : Error::not_initialized;
}

}  // namespace

Call::Call(const Caller& caller)
    : caller_(caller), lock_(Process::instance().lock()), platform_(Process::instance().platform()) {}

Error Call::run(const Caller& caller, void (*body)(Call&, void*), void* closure) try {
  Error error = obstacle_to(caller);
  loader::with_ample_stack([&] {
    if (error != Error::none) return report_call_without_device(caller, error);
    Call call(caller);
    error = call.attempt(body, closure);
    call.platform().executor.update_host_watch();
  });
  return error;
} catch (const std::exception&) {
  refuse_after_exception(caller.name);
}

Error Call::attempt(void (*body)(Call&, void*), void* closure) try {
  require(caller_.works_in_callback || !CallbackServer::is_this_thread(), Error::called_in_callback);
  body(*this, closure);
  return Error::none;
} catch (const CallError& failure) {
  if (!failure.is_reported && caller_.name_of_error != nullptr) {
    reporter().note_host(
        stack(), report::Kind::api_error, static_cast<uint64_t>(failure.error),
        [&](report::Finding& finding) { describe_failure(finding, caller_, failure.error); });
  }
  return failure.error;
}

const machine::CallStack& Call::stack() {
  if (!stack_) stack_ = {.host = loader::capture_stack()};
  return *stack_;
}

int Call::device() {
  if (!caller_.is_given_contexts) {
    if (!has_context()) this_thread().context = this_thread().device;
    platform_.contexts[context_id()].use_for_runtime();
  }
  const int index = has_context() ? platform_.contexts[context_id()].device : this_thread().device;
  if (const Error sticky = platform_.contexts[index].sticky_error; sticky != Error::none)
    throw CallError{sticky, true};
  return index;
}

Context& Call::context() {
  device();
  require(has_context(), Error::no_context);
  Context& current = platform_.contexts[context_id()];
  require(current.life.is_active, Error::context_destroyed);
  return current;
}

int Call::checked_device(int index) const {
  require(index >= 0 && index < platform_.settings.devices, Error::invalid_device);
  return index;
}

machine::Program& Call::program_of(Module& module) {
  return Process::instance().modules().program(module, platform_.card.arch, memory(),
                                               {device(), platform_.settings.counts_executions});
}

void Call::fail(Error error, report::Kind kind, const detect::Reporter::Describe& describe) {
  reporter().note_host(stack(), kind, 0, describe);
  throw CallError{error, true};
}

}  // namespace warpcheck::device
