#include "rewrite/twin.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "ptx/error.hpp"
#include "rewrite/checks.hpp"
#include "rewrite/support.hpp"

namespace warpcheck::rewrite {
namespace {

// The support functions need these. Parameters past 4 KB need the last.
constexpr int kOldestArch = 70;
constexpr int kOldestVersion = 63;
constexpr int kVersionForLargeParameters = 81;

std::string module_heading(const KernelCode& code, const Twin& twin, const TwinOptions& options) {
  int version =
      code.arguments_size() + 8 + twin.extra_size() > 4096 ? kVersionForLargeParameters : kOldestVersion;
  for (const Routine& routine : code.routines()) version = std::max(version, routine.unit.version);
  if (options.newest_version != 0) version = std::min(version, options.newest_version);
  const ptx::Module& module = *code.kernel().unit.module;
  return fmt::format(
      ".version {}.{}\n.target {}\n.address_size 64\n", version / 10, version % 10,
      module.arch() < kOldestArch ? fmt::format("sm_{}", kOldestArch) : std::string(module.target()));
}

std::string definition_of_own(const ptx::Variable& variable, const std::string& name) {
  if (!variable.relocations.empty())
    throw ptx::Error("the driver does not show where its variable " + std::string(variable.name) + " lies");
  std::vector<int> bytes;
  bytes.reserve(variable.initial.size());
  for (const std::byte byte : variable.initial) bytes.push_back(static_cast<int>(byte));
  return fmt::format(".visible {}{};\n", declaration_of(variable, ptx::Space::global, name),
                     bytes.empty() ? "" : fmt::format(" = {{{}}}", fmt::join(bytes, ",")));
}

std::string module_declarations(const KernelCode& code, const TwinOptions& options) {
  std::string text;
  for (uint32_t index = 0; index < code.objects().size(); ++index) {
    const Object& object = code.objects()[index];
    if (options.own_objects.contains(index))
      text += definition_of_own(*object.variable, name_in_twin(code, index));
    if (object.variable->space == ptx::Space::shared) {
      text += fmt::format("{}{};\n", object.is_dynamic_shared() ? ".extern " : "",
                          declaration_of(*object.variable, ptx::Space::shared, name_in_twin(code, index)));
    }
  }
  const auto list_of = [](const std::vector<ptx::Variable>& parameters) {
    std::vector<std::string> declarations;
    declarations.reserve(parameters.size());
    for (const ptx::Variable& parameter : parameters)
      declarations.push_back(declaration_of(parameter, ptx::Space::param, parameter.name));
    return fmt::format("({})", fmt::join(declarations, ", "));
  };
  for (const auto& [name, function] : code.externals()) {
    text += fmt::format(".extern .func {} {}{};\n", function.results.empty() ? "" : list_of(function.results),
                        name, list_of(function.parameters));
  }
  return text;
}

std::string kernel_directives(const Routine& kernel, uint32_t most_registers) {
  // A kernel that deals registers out among its warps counts on having exactly as many as it asked for.
  if (std::ranges::count(kernel.body.instructions, "setmaxnreg", ptx::opcode_of) != 0) most_registers = 0;
  std::string text;
  for (const auto& directive : kernel.unit.declarations.at(kernel.function.name).signature.directives) {
    if (const auto* pragma = std::get_if<ptx::tree::Pragma>(&directive)) {
      text += fmt::format("\n.pragma {};", fmt::join(pragma->strings, ", "));
      continue;
    }
    const auto& [name, numbers] = std::get<ptx::tree::Attribute>(directive);
    if (most_registers == 0 || (name != ".maxnreg" && name != ".minnctapersm"))
      text += fmt::format("\n{} {}", name, fmt::join(numbers, ", "));
  }
  return most_registers != 0 ? fmt::format("{}\n.maxnreg {}", text, most_registers) : text;
}

}  // namespace

Twin write_twin(const KernelCode& code, const Plan& plan, const TwinOptions& options) {
  Twin twin{.targets = static_cast<uint32_t>(code.targets().size())};
  for (uint32_t index = 0; index < code.objects().size(); ++index) {
    if (code.objects()[index].is_in_global_memory()) twin.variables.push_back(index);
  }
  std::vector<std::string> bodies;
  bodies.reserve(code.routines().size());
  std::string definitions;
  for (uint32_t index = 0; index < code.routines().size(); ++index) {
    CheckWriter writer(code, index, plan, twin);
    bodies.push_back(writer.write());
    definitions += writer.dispatchers();
  }
  std::string prototypes;
  for (uint32_t index = 0; index < bodies.size(); ++index) {
    Text unused;
    const Routine& routine = code.routines()[index];
    const std::string heading = FlatPrinter(code, routine, twin, unused).heading();
    if (index != 0) prototypes += heading + ";\n";
    definitions +=
        fmt::format("{}{}\n{{\n{}}}\n", heading,
                    index == 0 ? kernel_directives(routine, options.most_registers) : "", bodies[index]);
  }
  twin.text = module_heading(code, twin, options) + module_declarations(code, options) + prototypes +
              support_functions(code, twin, code.kernel().unit.module->arch()) + definitions;
  return twin;
}

}  // namespace warpcheck::rewrite
