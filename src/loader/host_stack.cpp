#include "loader/host_stack.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "loader/ample_stack.hpp"
#include "loader/code_index.hpp"
#include "loader/script_frames.hpp"
#include "report/names.hpp"

namespace warpcheck::loader {
namespace {

constexpr size_t kMostFrames = 40;

// Unwinding costs more than a small launch does, so the latest results are kept. One can be used again if it
// began at the same depth of the stack, and every return address is still where it was.
struct Trace {
  const void* depth;
  bool ends_at_interpreter;
  size_t size;
  std::array<void*, kMostFrames> addresses;
  std::array<void* const*, kMostFrames> slots;

  [[gnu::no_sanitize_address]] bool still_holds(const void* here) const {
    if (depth != here) return false;
    for (size_t index = 1; index < size; ++index) {
      if (*slots[index] != addresses[index]) return false;
    }
    return true;
  }
};

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* opaque) {
  auto& trace = *static_cast<Trace*>(opaque);
  int is_interrupted = 0;
  const uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
  if (address == 0 || trace.size == kMostFrames) return _URC_END_OF_STACK;
  if (trace.ends_at_interpreter && address >= interpreter.begin && address < interpreter.end)
    return _URC_END_OF_STACK;
  // A faulting instruction is made to look like a call that returns just after its first byte.
  trace.addresses[trace.size] = reinterpret_cast<void*>(address + is_interrupted);
  trace.slots[trace.size++] = reinterpret_cast<void* const*>(_Unwind_GetCFA(context)) - 1;
  return _URC_NO_REASON;
}

class Symbols {
 public:
  static Symbols& instance() {
    static auto* const symbols = new Symbols;
    return *symbols;
  }

  CodeOwner owner_of(Dwarf_Addr address) {
    const std::lock_guard lock(mutex_);
    Dwfl_Module* module = module_at(address);
    if (module == nullptr) return {};
    const char* symbol = index_.symbol_at(module, address);
    if (const auto named = named_.upper_bound(address);
        named != named_.end() && named->second.address <= address)
      symbol = named->second.name.c_str();
    return {dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr),
            symbol != nullptr ? symbol : "", is_ours(module)};
  }

  std::string object_at(Dwarf_Addr address) {
    const std::lock_guard lock(mutex_);
    Dwfl_Module* module = module_at(address);
    return module != nullptr
               ? dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr)
               : "";
  }

  void name(const Function& function) {
    const std::lock_guard lock(mutex_);
    named_[function.address + function.size] = function;
  }

  report::Stack frames_at(Dwarf_Addr address) {
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = frames_.try_emplace(address);
    if (is_new) with_ample_stack([&, &frames = entry->second] { frames = look_up(address); });
    return entry->second;
  }

 private:
  Dwfl_Module* module_at(Dwarf_Addr address) {
    if (Dwfl_Module* module = dwfl_addrmodule(session_, address)) return module;
    index_ = {};
    dwfl_report_begin(session_);
    dwfl_linux_proc_report(session_, getpid());
    dwfl_report_end(session_, nullptr, nullptr);
    return dwfl_addrmodule(session_, address);
  }

  bool is_ours(const Dwfl_Module* module) {
    return module == dwfl_addrmodule(session_, reinterpret_cast<Dwarf_Addr>(&add_frame));
  }

  static std::string name_of(Dwarf_Die& function) {
    Dwarf_Attribute attribute;
    const char* name = dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
    if (name == nullptr) name = dwarf_diename(&function);
    return name != nullptr ? report::signature_of(name).name : "";
  }

  static Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
    return number;
  }

  // Splits the last frame at each function that was inlined there.
  void add_inlined(report::Stack& frames, Dwarf_Die* unit, Dwarf_Addr address) {
    Dwarf_Files* files = nullptr;
    if (dwarf_getsrcfiles(unit, &files, nullptr) != 0) return;
    for (Dwarf_Die& scope : index_.inlined_at(unit, address)) {
      const char* file = dwarf_filesrc(files, number_of(scope, DW_AT_call_file), nullptr, nullptr);
      const std::string outer = std::exchange(frames.back().function, name_of(scope));
      frames.push_back(
          {file != nullptr ? file : "", static_cast<int>(number_of(scope, DW_AT_call_line)), outer});
    }
  }

  report::Stack look_up(Dwarf_Addr address) {
    Dwfl_Module* module = module_at(address);
    if (module == nullptr || is_ours(module)) return {};
    const char* symbol = index_.symbol_at(module, address);
    const std::string_view name = symbol != nullptr ? symbol : "";
    // The compiler marks its own copies of a function after a dot.
    report::Stack frames{{.function = report::signature_of(name.substr(0, name.find('.'))).name}};
    // clang writes no table from addresses to units, so each unit is asked.
    Dwarf_Addr bias = 0;
    Dwarf_Die* unit = dwfl_module_nextcu(module, nullptr, &bias);
    while (unit != nullptr && dwarf_haspc(unit, address - bias) <= 0)
      unit = dwfl_module_nextcu(module, unit, &bias);
    Dwarf_Line* line = dwarf_getsrc_die(unit, address - bias);
    const char* file = dwarf_linesrc(line, nullptr, nullptr);
    if (file == nullptr) return symbol != nullptr ? frames : report::Stack();
    frames[0].file = file;
    dwarf_lineno(line, &frames[0].line);
    add_inlined(frames, unit, address - bias);
    Dwarf_Attribute attribute;
    const char* folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    for (report::Frame& frame : frames)
      frame.file = (std::filesystem::path(folder != nullptr ? folder : "") / frame.file).lexically_normal();
    return frames;
  }

  // Only a file's own debugging information is used, so that a report never waits for a download.
  static constexpr Dwfl_Callbacks kCallbacks{
      .find_elf = dwfl_linux_proc_find_elf,
      .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
                           char**) { return -1; }};

  std::mutex mutex_;
  Dwfl* session_ = dwfl_begin(&kCallbacks);
  CodeIndex index_;
  std::map<Dwarf_Addr, Function> named_;  // By its end.
  std::unordered_map<Dwarf_Addr, report::Stack> frames_;
};

bool is_launch_stub(const report::Frame& frame) {
  return frame.function.find("__device_stub_") != std::string::npos ||
         frame.function.starts_with("__cudaLaunchKernel");
}

// Of the machine code that a script has called, only the lines of the user's own are worth showing.
report::Stack symbolize_with_script(std::span<void* const> addresses) {
  report::Stack stack;
  for (const void* address : addresses) {
    const Dwarf_Addr call = reinterpret_cast<Dwarf_Addr>(address) - 1;
    if (is_script_frame(address)) {
      stack.push_back(script_frame_at(address));
    } else if (!report::is_folded(Symbols::instance().object_at(call))) {
      std::ranges::copy_if(
          Symbols::instance().frames_at(call), std::back_inserter(stack),
          [](const report::Frame& frame) { return frame.line != 0 && !is_launch_stub(frame); });
    }
  }
  return stack;
}

}  // namespace

[[gnu::noinline]] std::vector<void*> capture_stack() {
  if (const std::vector<void*>* outer = stack_left_behind()) return *outer;
  static thread_local std::array<Trace, 8> traces;
  static thread_local size_t oldest;
  const void* here = __builtin_frame_address(0);
  std::vector<void*> stack = interpreter.frames != nullptr ? interpreter.frames() : std::vector<void*>();
  auto* trace = std::ranges::find_if(traces, [&](const Trace& some) {
    return some.ends_at_interpreter != stack.empty() && some.still_holds(here);
  });
  if (trace == traces.end()) {
    trace = &traces[oldest++ % traces.size()];
    trace->depth = here;
    trace->ends_at_interpreter = !stack.empty();
    trace->size = 0;
    _Unwind_Backtrace(add_frame, trace);
  }
  stack.insert(stack.begin(), trace->addresses.begin(), trace->addresses.begin() + trace->size);
  return stack;
}

report::Stack symbolize(std::span<void* const> addresses) {
  if (!addresses.empty() && is_script_frame(addresses.back())) return symbolize_with_script(addresses);
  report::Stack stack;
  for (const void* address : addresses) {
    for (report::Frame& frame : Symbols::instance().frames_at(reinterpret_cast<Dwarf_Addr>(address) - 1)) {
      if (frame.function.starts_with("__libc_start") || frame.function == "start_thread") return stack;
      if (!is_launch_stub(frame)) stack.push_back(std::move(frame));
      if (!stack.empty() && stack.back().function == "main") return stack;
    }
  }
  return stack;
}

void name_functions(std::span<const Function> functions) {
  for (const Function& function : functions) {
    if (function.size != 0) Symbols::instance().name(function);
  }
}

CodeOwner owner_of(const void* address) {
  if (is_script_frame(address)) return {};
  return Symbols::instance().owner_of(reinterpret_cast<Dwarf_Addr>(address) - 1);
}

}  // namespace warpcheck::loader
