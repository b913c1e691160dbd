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

std::span<const std::byte> bytes_of_argument(const Launch& launch, size_t index) {
  return {launch.parameter_regions()[index].data, launch.kernel().parameters()[index].size};
}

std::vector<debuginfo::Variable> guessed_parameters(const Launch& launch) {
  const ptx::Function& function = launch.kernel().function();
  std::vector<std::string> types = report::signature_of(function.name).parameters;
  if (types.size() != function.parameters.size()) types.assign(function.parameters.size(), "");
  std::vector<debuginfo::Variable> parameters;
  for (size_t index = 0; index < types.size(); ++index) {
    const std::span<const std::byte> bytes = bytes_of_argument(launch, index);
    uint64_t bits = 0;
    std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
    parameters.push_back(
        guessed_parameter(function.parameters[index], types[index], bits, launch.machine().memory));
  }
  return parameters;
}

// A function's first location is the line that names it.
std::vector<std::string> names_in_source(const machine::Code& code) {
  if (code.body->locations.size() < 2) return {};
  const ptx::SourceFrame frame = code.module->source_of(*code.function, *code.body, 1).back();
  return report::parameter_names_at({frame.file, frame.line, report::signature_of(code.function->name).name});
}

std::vector<debuginfo::Variable> parameters_of(const Launch& launch) {
  const machine::Code& code = launch.kernel().entry();
  const size_t count = launch.kernel().parameters().size();
  const auto& functions = device_info_of(*code.module).functions;
  if (const auto own = functions.find(code.function->name);
      own != functions.end() && own->second.parameters.size() == count)
    return own->second.parameters;
  std::vector<debuginfo::Variable> parameters =
      debuginfo::parameters_of_stub(code.function->name, launch.config().launched_at.host);
  if (parameters.size() != count) parameters = guessed_parameters(launch);
  if (const std::vector<std::string> names = names_in_source(code); names.size() == count) {
    for (size_t index = 0; index < count; ++index) parameters[index].name = names[index];
  }
  return parameters;
}

}  // namespace

std::string parameter_name_in_source(const machine::Kernel& kernel, size_t index) {
  const std::vector<std::string> names = names_in_source(kernel.entry());
  return names.size() == kernel.parameters().size() ? names[index] : "";
}

void add_arguments(Finding& finding, const Launch& launch) {
  if (launch.kernel().parameters().empty()) return;
  std::vector<std::string> parts;
  for (const debuginfo::Variable& parameter : parameters_of(launch)) {
    const std::string value =
        text_of_value(parameter, bytes_of_argument(launch, parts.size()), launch.machine().memory);
    parts.push_back(parameter.name.empty() ? value : parameter.name + " = " + value);
  }
  const std::string text = fmt::to_string(fmt::join(parts, ", "));
  finding.notes.push_back("arguments: " + text);
  finding.details["arguments"] = text;
}

}  // namespace warpcheck::detect
