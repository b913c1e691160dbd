#include "device/libraries.hpp"

#include <filesystem>
#include <fstream>
#include <set>

#include <fmt/format.h>

#include "device/coverage.hpp"
#include "device/memory/allocations.hpp"
#include "device/streams.hpp"
#include "ptx/error.hpp"

namespace warpcheck::device {
namespace {

// Its kernels go unchecked, so this is more than the warning that other failed calls give.
[[noreturn]] void reject_code(Call& call, Error error, const ptx::Error& cause) {
  call.fail(error, report::Kind::api_error, [&](report::Finding& finding) {
    finding.message = fmt::format("{} cannot load the device code: {}", call.name(), cause.what());
    if (const auto name_of = call.caller().name_of_error) finding.details["error"] = name_of(error);
  });
}

template <class Read>
DeviceCode read_code(Call& call, Read read) try {
  DeviceCode code = read(call.platform().card.arch);
  require(!code.empty(), Error::invalid_image);
  return code;
} catch (const ptx::Error& cause) {
  reject_code(call, Error::invalid_image, cause);
}

void unload(Call& call, Module& module) {
  save_coverage(module);
  module.unloaded_at = call.stack();
  const Module::Units& units = module.units(call.platform().card.arch);
  if (std::ranges::all_of(units, [](const auto& unit) { return unit->variables().empty(); })) return;
  for (machine::Allocation* allocation : call.memory().live_allocations()) {
    const ptx::Variable* variable = allocation->region.variable;
    const auto defines_it = [&](const auto& unit) { return unit->variable(variable->name) == variable; };
    if (variable != nullptr && std::ranges::any_of(units, defines_it))
      call.memory().free(*allocation, call.stack());
  }
  call.platform().runner.collect();
}

}  // namespace

DeviceCode code_of_image(Call& call, const void* image) {
  require(image != nullptr);
  return read_code(call, [&](int arch) { return code_at(image, arch); });
}

DeviceCode code_of_image(Call& call, std::string_view image) {
  return read_code(call, [&](int arch) { return code_in(image, arch); });
}

std::string contents_of_file(const char* path) {
  std::error_code failure;
  const uintmax_t size = std::filesystem::file_size(&given(path), failure);
  std::string contents(failure ? 0 : size, '\0');
  std::ifstream file(path, std::ios::binary);
  require(!failure && file.read(contents.data(), static_cast<std::streamsize>(size)), Error::file_not_found);
  return contents;
}

ModuleHandle load_module(Call& call, DeviceCode code, LoadedAs scope,
                         const std::function<void(std::string_view)>& log) try {
  const int owner = scope == LoadedAs::module ? call.context().id : kNoContext;
  Module& module = Process::instance().modules().add(std::move(code));
  module.owner = owner;
  return handle_of(module);
} catch (const ptx::Error& cause) {
  log(cause.what());
  reject_code(call, Error::invalid_ptx, cause);
}

void check_code(Call& call, const DeviceCode& code, const std::function<void(std::string_view)>& log) try {
  const Module parsed(code);
} catch (const ptx::Error& cause) {
  log(cause.what());
  reject_code(call, Error::invalid_ptx, cause);
}

void unload_module(Call& call, ModuleHandle handle, LoadedAs scope) {
  // Destructors often unload a module that has gone with its context, which does no harm.
  const Module* known = Process::instance().modules().find_module(pointer_to(handle.value));
  require(known != nullptr && !known->unloaded_at, Error::invalid_handle);
  const Module& module = *known;
  require(module.is_programs_own() && (module.owner != kNoContext) == (scope == LoadedAs::module),
          Error::not_permitted);
  for (size_t id = 0; id < call.platform().contexts.size(); ++id) {
    Context& context = call.platform().contexts[id];
    if (module.is_used_on(context.device) && (scope == LoadedAs::library || module.owner == context.id))
      wait_for_context(call, context);
  }
  unload(call, module_at(call, handle));
}

void unload_modules_of(Call& call, const Context& context) {
  for (Module& module : Process::instance().modules().all()) {
    if (module.owner == context.id && !module.unloaded_at) unload(call, module);
  }
}

ModuleHandle handle_of(const Module& module) { return {address_of(&module)}; }

Module& module_at(Call& call, ModuleHandle handle) {
  Module* module = Process::instance().modules().find_module(pointer_to(handle.value));
  require(module != nullptr, Error::invalid_handle);
  if (!module->unloaded_at) return *module;
  const bool launches = call.caller().launches;
  call.fail(Error::invalid_handle, launches ? report::Kind::invalid_launch : report::Kind::use_after_free,
            [&](report::Finding& finding) {
              finding.message = launches
                                    ? "the launch does not run: its kernel's module has been unloaded"
                                    : fmt::format("{} uses a module that has been unloaded", call.name());
              finding.related.push_back({"unloaded", call.reporter().stack_of(*module->unloaded_at)});
            });
}

std::vector<std::string> kernel_names_in(Call& call, Module& module) {
  std::set<std::string> names(module.names_without_ptx().begin(), module.names_without_ptx().end());
  for (const auto& unit : module.units(call.platform().card.arch)) {
    for (const auto& [name, function] : unit->functions()) {
      if (function.is_kernel) names.emplace(name);
    }
  }
  return {names.begin(), names.end()};
}

KernelSymbol& kernel_named(Call& call, Module& module, const char* name) {
  require(name != nullptr);
  const auto defines_it = [&](const auto& unit) {
    const ptx::Function* function = unit->function(name);
    return function != nullptr && function->is_kernel;
  };
  require(std::ranges::any_of(module.units(call.platform().card.arch), defines_it) ||
              std::ranges::count(module.names_without_ptx(), name) != 0,
          Error::not_found);
  return Process::instance().modules().kernel_of(module, name);
}

machine::Allocation& variable_named(Call& call, Module& module, const char* name) {
  require(name != nullptr);
  if (module.owner != kNoContext) call.act_in(module.owner);
  call.context();
  // Machine code may hold it, and then it is refused.
  const ptx::Variable* variable = call.program_of(module).resolve(name).variable;
  require(variable != nullptr ? variable->space != ptx::Space::shared : !module.names_without_ptx().empty(),
          Error::not_found);
  return storage_of(call, {&module, name});
}

}  // namespace warpcheck::device
