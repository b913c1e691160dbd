// How the device comes into a Python process. It links to no Python, and finds the process's own by name.
#pragma once

#include <dlfcn.h>

namespace warpcheck::python {

// If the process has an interpreter, makes it run the package's _startup.py before its first import. Unlike a
// variable of the environment, this holds whatever PYTHONPATH is, and under `python -I`. `prepare` runs just
// before.
void hook_interpreter(void (*prepare)());

// Makes host stacks show the lines of Python, in the versions whose frames can be read.
void follow_python_frames();

// Null if the process has no such function.
template <class Function>
Function* python_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

}  // namespace warpcheck::python
