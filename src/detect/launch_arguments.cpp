#include "detect/launch_arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "debuginfo/host_stubs.hpp"
#include "detect/device_info.hpp"
#include "detect/target.hpp"
#include "detect/value_text.hpp"
#include "report/declarations.hpp"
#include "report/names.hpp"

namespace warpcheck::detect {
namespace {

// The symbol spells out built-in types, and PTX tells floats from the rest.
debuginfo::Variable guessed_parameter(const ptx::Variable& declared, std::string_view type, uint64_t bits,
                                      const machine::Memory& memory) {
  using enum debuginfo::Encoding;
  debuginfo::Variable parameter{.size = static_cast<uint32_t>(declared.size),
                                .element_size = pointee_size(type)};
  if (!declared.element) return parameter;
  if (type.ends_with('*') || (type.empty() && memory.find(bits) != nullptr)) {
    parameter.encoding = pointer;
  } else if (declared.element == ptx::Type::f32 || declared.element == ptx::Type::f64 || type == "float" ||
             type == "double") {
    parameter.encoding = floating;
  } else {
    parameter.encoding = type == "bool"                 ? boolean
                         : type.starts_with("unsigned") ? unsigned_integer
                                                        : signed_integer;
  }
  return parameter;
}

std::vector<debuginfo::Variable> guessed_parameters(const KernelCall& call) {
  const ptx::Function& function = call.function;
  std::vector<std::string> types = report::signature_of(function.name).parameters;
  if (types.size() != function.parameters.size()) types.assign(function.parameters.size(), "");
  std::vector<debuginfo::Variable> parameters;
  for (size_t index = 0; index < types.size(); ++index) {
    const std::span<const std::byte> bytes = call.arguments[index];
    uint64_t bits = 0;
    std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
    parameters.push_back(guessed_parameter(function.parameters[index], types[index], bits, call.memory));
  }
  return parameters;
}

// A function's first location is the line that names it.
std::vector<std::string> names_in_source(const KernelCall& call) {
  if (call.body.locations.size() < 2) return {};
  const ptx::SourceFrame frame = call.module.source_of(call.function, call.body, 1).back();
  return report::parameter_names_at({frame.file, frame.line, report::signature_of(call.function.name).name});
}

std::vector<debuginfo::Variable> parameters_of(const KernelCall& call) {
  const size_t count = call.arguments.size();
  const auto& functions = device_info_of(call.module).functions;
  if (const auto own = functions.find(call.function.name);
      own != functions.end() && own->second.parameters.size() == count)
    return own->second.parameters;
  std::vector<debuginfo::Variable> parameters =
      debuginfo::parameters_of_stub(call.function.name, call.host_stack);
  if (parameters.size() != count) parameters = guessed_parameters(call);
  if (const std::vector<std::string> names = names_in_source(call); names.size() == count) {
    for (size_t index = 0; index < count; ++index) parameters[index].name = names[index];
  }
  return parameters;
}

}  // namespace

std::string parameter_name_in_source(const KernelCall& call, size_t index) {
  const std::vector<std::string> names = names_in_source(call);
  return names.size() == call.arguments.size() ? names[index] : "";
}

KernelCall call_of(const Launch& launch) {
  const machine::Code& code = launch.kernel().entry();
  KernelCall call{*code.module,
                  *code.function,
                  *code.body,
                  {},
                  launch.config().launched_at.host,
                  launch.machine().memory,
                  launch.config().labels.get()};
  for (const machine::Region& parameter : launch.parameter_regions())
    call.arguments.emplace_back(parameter.data, parameter.size);
  return call;
}

void add_arguments(Finding& finding, const Launch& launch) { add_arguments(finding, call_of(launch)); }

void add_arguments(Finding& finding, const KernelCall& call) {
  if (call.arguments.empty()) return;
  std::vector<std::string> parts;
  for (const debuginfo::Variable& parameter : parameters_of(call)) {
    const std::string value = text_of_value(parameter, call.arguments[parts.size()], call.memory);
    parts.push_back(parameter.name.empty() ? value : parameter.name + " = " + value);
  }
  const std::string text = fmt::to_string(fmt::join(parts, ", "));
  finding.notes.push_back("arguments: " + text);
  finding.details["arguments"] = text;
}

}  // namespace warpcheck::detect
