// Lets the device see SIGSEGV and SIGTRAP before the program does, whenever the program sets its own
// handlers.
#pragma once

#include <ucontext.h>

#include <csignal>

namespace warpcheck::loader {

// Returns whether it has dealt with the signal. If not, the signal takes the course that the program chose.
using FirstHandler = bool (*)(const siginfo_t&, ucontext_t&);

void handle_first(int signal, FirstHandler handler);

// What the program's calls of sigaction do. It returns the same.
int exchange_action(int signal, const struct sigaction* wanted, struct sigaction* earlier);

}  // namespace warpcheck::loader
