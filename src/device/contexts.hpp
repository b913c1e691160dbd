// Contexts: their lives, which one is a thread's current one, and the calls that concern one as a whole.
#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

using ContextHandle = Handle<Context>;

// Null for kNoContext.
ContextHandle handle_of_context(int id);
// It may have been destroyed.
Context& context_at(const Call& call, ContextHandle handle);
Context& active_context_at(const Call& call, ContextHandle handle);
Context& primary_context(const Call& call, int device);

// A primary context lasts while anyone has retained it. The runtime does so once, when it first needs it.
void retain_primary_context(Context& context);
void release_primary_context(Call& call, Context& context);
// Pushes the new context.
Context& create_context(Call& call, int device, ContextFlags flags);
// Destroys all that the program has in the context, but for memory from pools and graphs. Only a primary one
// can be used again.
void end_context(Call& call, Context& context);

// These change the calling thread's stack of contexts, whose top is its current one.
void set_current_context(const Context& context);
void push_context(Call& call, const Context& context);
int pop_context();

// An allocation ends with the context in which it was made. Those of kernels and pools count as the primary
// context's.
void note_owner(Call& call, const machine::Allocation& allocation);
int owner_of(const Call& call, const machine::Allocation& allocation);

void synchronize_context(Call& call);

size_t limit_of(Call& call, Limit limit);
void set_limit(Call& call, Limit limit, size_t value);

void enable_peer_access(Call& call, int peer);
void disable_peer_access(Call& call, int peer);

}  // namespace warpcheck::device
