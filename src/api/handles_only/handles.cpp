// Libraries whose handles can be made, since many programs make them and never compute with them.
#include "api/math/library.hpp"

namespace warpcheck::math {
namespace {

// Each tag has handles of its own.
template <int Tag>
struct Idle {
  StreamHandle stream;
  int mode = 0;
};

template <int Tag>
void add_handle(Calls& calls, const std::string& prefix) {
  using Own = Handle<Idle<Tag>>;
  calls.add(prefix + "Create", [](Request& request, Own* handle) {
    request.given("handle", handle) = request.objects<Idle<Tag>>().add(Idle<Tag>());
  });
  calls.add(prefix + "Destroy", [](Request& request, Own handle) {
    request.object("handle", handle);
    request.objects<Idle<Tag>>().remove(handle);
  });
  calls.add(prefix + "SetStream", [](Request& request, Own handle, StreamHandle stream) {
    request.object("handle", handle).stream = stream;
  });
  calls.add(prefix + "GetStream", [](Request& request, Own handle, StreamHandle* stream) {
    request.given("streamId", stream) = request.object("handle", handle).stream;
  });
}

enum Tag { kDnn, kSparse, kDenseSolver, kSparseSolver };

void add_cusparse_calls(Calls& calls) {
  using Own = Handle<Idle<kSparse>>;
  add_handle<kSparse>(calls, "cusparse");
  calls.add("cusparseSetPointerMode",
            [](Request& request, Own handle, int mode) { request.object("handle", handle).mode = mode; });
  calls.add("cusparseGetPointerMode", [](Request& request, Own handle, int* mode) {
    request.given("mode", mode) = request.object("handle", handle).mode;
  });
}

struct Communicator {
  int size;
  int rank;
  int device;
};
using CommunicatorHandle = Handle<Communicator>;

struct UniqueId {
  std::array<char, 128> bytes;
};

void join(Request& request, CommunicatorHandle* handle, Communicator communicator) {
  request.require_within("rank", communicator.rank, 0, communicator.size - 1);
  request.given("comm", handle) = request.objects<Communicator>().add(communicator);
}

template <int Communicator::* Fact>
void add_question(Calls& calls, const char* name) {
  calls.add(name, [](Request& request, CommunicatorHandle handle, int* answer) {
    request.given("result", answer) = request.object("comm", handle).*Fact;
  });
}

// No rank ever sends anything, so none waits for the others.
void add_nccl_calls(Calls& calls) {
  calls.add("ncclGetUniqueId", [](Request& request, UniqueId* id) { request.given("uniqueId", id) = {}; });
  calls.add("ncclCommInitRank?", std::array{Variant{""}, Variant{"Config"}},
            [](Request& request, CommunicatorHandle* handle, int size, UniqueId /*id*/, int rank) {
              join(request, handle, {size, rank, request.call().device()});
            });
  calls.add("ncclCommInitAll",
            [](Request& request, CommunicatorHandle* handles, int size, const int* devices) {
              request.require_given("comm", handles);
              request.require_at_least("ndev", size, 0);
              for (int rank = 0; rank < size; ++rank) {
                const int device = devices != nullptr ? devices[rank] : rank;
                request.require_within("devlist", device, 0, request.call().platform().settings.devices - 1);
                join(request, handles + rank, {size, rank, device});
              }
            });
  calls.add("ncclComm?", std::array{Variant{"Destroy"}, Variant{"Abort"}},
            [](Request& request, CommunicatorHandle handle) {
              if (!handle) return;
              request.object("comm", handle);
              request.objects<Communicator>().remove(handle);
            });
  calls.add("ncclCommFinalize",
            [](Request& request, CommunicatorHandle handle) { request.object("comm", handle); });
  calls.add("ncclCommGetAsyncError", [](Request& request, CommunicatorHandle handle, int* error) {
    request.object("comm", handle);
    request.given("asyncError", error) = 0;
  });
  calls.add("ncclGroup?", std::array{Variant{"Start"}, Variant{"End"}}, [](Request& /*request*/) {});
  add_question<&Communicator::size>(calls, "ncclCommCount");
  add_question<&Communicator::rank>(calls, "ncclCommUserRank");
  add_question<&Communicator::device>(calls, "ncclCommCuDevice");
}

constexpr int kCudnnBadParameter = 2000;
constexpr int kNcclInvalidArgument = 4;

}  // namespace

const Library kCudnn{
    .title = "cuDNN",
    .marker = "cudnnCreate",
    .functions = "cudnn[A-Z]*",
    .harmless =
        "cudnnCreate*Descriptor cudnnDestroy*Descriptor cudnn[GS]etTensor*Descriptor* "
        "cudnn[GS]etFilter*Descriptor "
        "cudnn[GS]etConvolution[2N]dDescriptor cudnn[GS]etActivationDescriptor cudnn[GS]etPooling*Descriptor "
        "cudnnSetConvolutionMathType cudnnSetConvolutionGroupCount cudnnGet*OutputDim cudnnGet*ErrorString "
        "cudnn*Version* cudnnGetProperty cudnn[GS]etCallback",
    .statuses = {kCudnnBadParameter, kCudnnBadParameter, kCudnnBadParameter, kCudnnBadParameter,
                 [](int /*status*/) { return "CUDNN_STATUS_BAD_PARAM"; }},
    .add_calls = [](Calls& calls) { add_handle<kDnn>(calls, "cudnn"); },
};

const Library kCusparse{
    .title = "cuSPARSE",
    .marker = "cusparseCreate",
    .functions = "cusparse[A-Z]*",
    .harmless =
        "cusparseCreate[!I]* cusparseDestroy?* cusparse*_createDescr cusparse*_destroyDescr "
        "cusparse[GS]etMat* "
        "cusparse*Mat[GS]et* cusparse*Vec[GS]et* cusparse*SetPointers cusparseGetError* cusparseGetVersion "
        "cusparseGetProperty cusparseLogger*",
    .statuses = {1, 3, 3, 3,
                 [](int status) {
                   return status == 1 ? "CUSPARSE_STATUS_NOT_INITIALIZED" : "CUSPARSE_STATUS_INVALID_VALUE";
                 }},
    .add_calls = add_cusparse_calls,
};

const Library kCusolver{
    .title = "cuSOLVER",
    .marker = "cusolverDnCreate",
    .functions = "cusolver[A-Z]*",
    .harmless =
        "cusolverDnCreate?* cusolverDnDestroy?* cusolverGetVersion cusolverGetProperty cusolverDnLogger*",
    .statuses = {1, 3, 3, 3,
                 [](int status) {
                   return status == 1 ? "CUSOLVER_STATUS_NOT_INITIALIZED" : "CUSOLVER_STATUS_INVALID_VALUE";
                 }},
    .add_calls =
        [](Calls& calls) {
          add_handle<kDenseSolver>(calls, "cusolverDn");
          add_handle<kSparseSolver>(calls, "cusolverSp");
        },
};

const Library kNccl{
    .title = "NCCL",
    .marker = "ncclCommInitRank",
    .functions = "nccl[A-Z]*",
    .harmless = "ncclGetVersion ncclGetErrorString ncclGetLastError",
    .statuses = {kNcclInvalidArgument, kNcclInvalidArgument, kNcclInvalidArgument, kNcclInvalidArgument,
                 [](int /*status*/) { return "ncclInvalidArgument"; }},
    .add_calls = add_nccl_calls,
};

}  // namespace warpcheck::math
