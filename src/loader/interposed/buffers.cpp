// Stands in front of the C library's calls that hand a buffer to the system, which may lie in watched memory.
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <span>
#include <vector>

#include "loader/interposed/next_definition.hpp"
#include "loader/lent_buffer.hpp"

#undef fread_unlocked
#undef fwrite_unlocked

namespace warpcheck::loader {
namespace {

enum class Flow : bool { out_of_buffer, into_buffer };

// `call` takes the buffer's address, and returns how many units it has moved.
template <class Call>
auto through_buffer(Flow flow, const void* data, size_t size, Call call, size_t unit = 1) {
  const LentBuffer buffer(data, size);
  const auto moved = call(buffer.data());
  if (moved > 0) buffer.note_used(std::min(moved * unit, size), flow == Flow::into_buffer);
  return moved;
}

template <class Call>
ssize_t through_buffers(Flow flow, const iovec* first, size_t count, Call call) {
  const BufferLender* lender = BufferLender::of_process;
  if (lender == nullptr || first == nullptr || count > IOV_MAX) return call(first);
  const std::span parts(first, count);
  const auto may_be_watched = [&](const iovec& part) { return lender->may_own(part.iov_base, part.iov_len); };
  if (!lender->may_own(first, parts.size_bytes()) && std::ranges::none_of(parts, may_be_watched))
    return call(first);
  std::vector<LentBuffer> buffers;
  std::vector<iovec> lent;
  lent.reserve(count);
  for (const iovec& part : parts)
    lent.push_back({buffers.emplace_back(part.iov_base, part.iov_len).data(), part.iov_len});
  const ssize_t moved = call(lent.data());
  size_t rest = std::max<ssize_t>(moved, 0);
  for (size_t index = 0; index < count; ++index) {
    const size_t used = std::min(rest, lent[index].iov_len);
    buffers[index].note_used(used, flow == Flow::into_buffer);
    rest -= used;
  }
  return moved;
}

}  // namespace
}  // namespace warpcheck::loader

// Each of these defines a function, and passes `arguments` on with `lent` in place of the program's buffer.
#define WARPCHECK_LENDS(result, name, parameters, arguments, Lent, through) \
  extern "C" [[gnu::visibility("default")]] result name parameters {        \
    using namespace warpcheck::loader;                                      \
    static const auto next = WARPCHECK_NEXT(name);                          \
    const auto call = [&](Lent lent) { return next arguments; };            \
    return through;                                                         \
  }
#define WARPCHECK_BUFFER(name, flow, parameters, arguments) \
  WARPCHECK_LENDS(ssize_t, name, parameters, arguments, void*, through_buffer(Flow::flow, data, size, call))
#define WARPCHECK_BUFFERS(name, flow, parameters, arguments)          \
  WARPCHECK_LENDS(ssize_t, name, parameters, arguments, const iovec*, \
                  through_buffers(Flow::flow, parts, count, call))
#define WARPCHECK_STREAM(name, flow, Pointer)                                          \
  WARPCHECK_LENDS(size_t, name, (Pointer data, size_t unit, size_t count, FILE* file), \
                  (lent, unit, count, file), void*,                                    \
                  through_buffer(Flow::flow, data, unit* count, call, unit))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
WARPCHECK_BUFFER(read, into_buffer, (int file, void* data, size_t size), (file, lent, size))
WARPCHECK_BUFFER(pread, into_buffer, (int file, void* data, size_t size, off_t at), (file, lent, size, at))
WARPCHECK_BUFFER(pread64, into_buffer, (int file, void* data, size_t size, off_t at), (file, lent, size, at))
WARPCHECK_BUFFER(getrandom, into_buffer, (void* data, size_t size, unsigned flags), (lent, size, flags))
WARPCHECK_BUFFER(recv, into_buffer, (int file, void* data, size_t size, int flags), (file, lent, size, flags))
WARPCHECK_BUFFER(recvfrom, into_buffer,
                 (int file, void* data, size_t size, int flags, sockaddr* from, socklen_t* length),
                 (file, lent, size, flags, from, length))
WARPCHECK_BUFFER(write, out_of_buffer, (int file, const void* data, size_t size), (file, lent, size))
WARPCHECK_BUFFER(pwrite, out_of_buffer, (int file, const void* data, size_t size, off_t at),
                 (file, lent, size, at))
WARPCHECK_BUFFER(pwrite64, out_of_buffer, (int file, const void* data, size_t size, off_t at),
                 (file, lent, size, at))
WARPCHECK_BUFFER(send, out_of_buffer, (int file, const void* data, size_t size, int flags),
                 (file, lent, size, flags))
WARPCHECK_BUFFER(sendto, out_of_buffer,
                 (int file, const void* data, size_t size, int flags, const sockaddr* to, socklen_t length),
                 (file, lent, size, flags, to, length))

WARPCHECK_BUFFERS(readv, into_buffer, (int file, const iovec* parts, int count), (file, lent, count))
WARPCHECK_BUFFERS(preadv, into_buffer, (int file, const iovec* parts, int count, off_t at),
                  (file, lent, count, at))
WARPCHECK_BUFFERS(preadv64, into_buffer, (int file, const iovec* parts, int count, off_t at),
                  (file, lent, count, at))
WARPCHECK_BUFFERS(writev, out_of_buffer, (int file, const iovec* parts, int count), (file, lent, count))
WARPCHECK_BUFFERS(pwritev, out_of_buffer, (int file, const iovec* parts, int count, off_t at),
                  (file, lent, count, at))
WARPCHECK_BUFFERS(pwritev64, out_of_buffer, (int file, const iovec* parts, int count, off_t at),
                  (file, lent, count, at))

WARPCHECK_STREAM(fread, into_buffer, void*)
WARPCHECK_STREAM(fread_unlocked, into_buffer, void*)
WARPCHECK_STREAM(fwrite, out_of_buffer, const void*)
WARPCHECK_STREAM(fwrite_unlocked, out_of_buffer, const void*)

extern "C" [[gnu::visibility("default")]] ssize_t recvmsg(int file, msghdr* message, int flags) {
  using namespace warpcheck::loader;
  static const auto next = WARPCHECK_NEXT(recvmsg);
  if (message == nullptr) return next(file, message, flags);
  iovec* const own = message->msg_iov;
  return through_buffers(Flow::into_buffer, own, message->msg_iovlen, [&](const iovec* lent) {
    message->msg_iov = const_cast<iovec*>(lent);
    const ssize_t moved = next(file, message, flags);
    message->msg_iov = own;
    return moved;
  });
}

extern "C" [[gnu::visibility("default")]] ssize_t sendmsg(int file, const msghdr* message, int flags) {
  using namespace warpcheck::loader;
  static const auto next = WARPCHECK_NEXT(sendmsg);
  if (message == nullptr) return next(file, message, flags);
  return through_buffers(Flow::out_of_buffer, message->msg_iov, message->msg_iovlen, [&](const iovec* lent) {
    msghdr copy = *message;
    copy.msg_iov = const_cast<iovec*>(lent);
    return next(file, &copy, flags);
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
