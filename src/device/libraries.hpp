// Modules that a program loads and unloads by itself. The handle of a module or a kernel is its address.
#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

using ModuleHandle = Handle<Module>;

// A module belongs to the current context, and a library to the process.
enum class LoadedAs : bool { module, library };

// These fail unless the image has some device code.
DeviceCode code_of_image(Call& call, const void* image);
DeviceCode code_of_image(Call& call, std::string_view image);
std::string contents_of_file(const char* path);

// PTX that cannot be read is an error finding. `log` is told the cause.
ModuleHandle load_module(Call& call, DeviceCode code, LoadedAs scope,
                         const std::function<void(std::string_view)>& log);
// The same check, for code that is yet to be linked.
void check_code(Call& call, const DeviceCode& code, const std::function<void(std::string_view)>& log);
// Waits for the work that may use it, and frees its variables.
void unload_module(Call& call, ModuleHandle handle, LoadedAs scope);
// The same for those of a context that is ending.
void unload_modules_of(Call& call, const Context& context);

ModuleHandle handle_of(const Module& module);
// A module that has been unloaded is reported.
Module& module_at(Call& call, ModuleHandle handle);

// In the order of their names.
std::vector<std::string> kernel_names_in(Call& call, Module& module);
KernelSymbol& kernel_named(Call& call, Module& module, const char* name);
machine::Allocation& variable_named(Call& call, Module& module, const char* name);

}  // namespace warpcheck::device
