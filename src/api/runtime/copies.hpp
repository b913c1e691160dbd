// The runtime's ways of describing a copy, for calls and for graph nodes alike.
#pragma once

#include "api/runtime/calls.hpp"
#include "device/memory/copies.hpp"

namespace warpcheck::runtime {

CopyWork linear_copy(Call& call, void* to, const void* from, size_t size, int kind);
CopyWork copy_to_symbol(Call& call, const void* symbol, const void* from, size_t size, size_t offset,
                        int kind);
CopyWork copy_from_symbol(Call& call, void* to, const void* symbol, size_t size, size_t offset, int kind);
CopyWork box_copy(Call& call, const cudaMemcpy3DParms* parameters);

struct PeerCopy {
  CopyWork copy;
  uint64_t devices;
};

inline void submit_transfer(Call& call, CopyWork copy, std::optional<StreamHandle> stream) {
  submit_copy(call, std::move(copy), stream);
}
inline void submit_transfer(Call& call, const FillWork& fill, std::optional<StreamHandle> stream) {
  submit_fill(call, fill, stream);
}
inline void submit_transfer(Call& call, PeerCopy peer, std::optional<StreamHandle> stream) {
  submit_copy(call, std::move(peer.copy), stream, peer.devices);
}

// Adds a call and its form with a stream, if that has a name, to the table of either API. One function checks
// their arguments.
template <auto Check, class Result, class... Parameters>
void add_transfers(auto& calls, const std::string& name, const std::string& name_with_stream,
                   Result (* /*signature*/)(Call&, Parameters...)) {
  calls.add(name, [](Call& call, Parameters... arguments) {
    submit_transfer(call, Check(call, arguments...), std::nullopt);
  });
  if (name_with_stream.empty()) return;
  calls.add(name_with_stream, [](Call& call, Parameters... arguments, StreamHandle stream) {
    submit_transfer(call, Check(call, arguments...), stream);
  });
}

}  // namespace warpcheck::runtime
