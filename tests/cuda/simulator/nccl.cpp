// NCCL, between processes of one machine. Each rank leaves its share in a file, and waits for the others'.

#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "numbers.h"

using namespace simulator;
namespace fs = std::filesystem;

struct ncclComm {
  fs::path folder;
  int rank;
  int size;
  int calls = 0;

  fs::path share(int call, int of) const { return folder / fmt::format("{}.{}", call, of); }
};

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::strcpy(id->internal, (fs::temp_directory_path() / "sampan-nccl-XXXXXX").c_str());
  return mkdtemp(id->internal) != nullptr ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclCommInitRank(ncclComm_t* link, int size, ncclUniqueId id, int rank) {
  return *link = new ncclComm{id.internal, rank, size}, ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t link) { return delete link, ncclSuccess; }

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t link, cudaStream_t stream) {
  insist(op == ncclAvg && from == to, "only a mean in place is simulated");
  const std::array kTypes = {CUDA_R_16F, CUDA_R_32F, CUDA_R_64F, CUDA_R_16BF};
  visit(kTypes.at(type - ncclFloat16), [&]<class T>() {
    Work work;
    const size_t bytes = count * sizeof(T);
    auto* const own = static_cast<char*>(work.use(to, bytes));
    work.submit(stream, [=, call = link->calls++] {
      std::ofstream(link->share(-1, link->rank), std::ios::binary).write(own, bytes);
      fs::rename(link->share(-1, link->rank), link->share(call, link->rank));
      std::vector<Exact<T>> totals(count);
      std::vector<T> share(count);
      for (int rank = 0; rank < link->size; ++rank) {
        while (!fs::exists(link->share(call, rank))) usleep(200);
        insist(fs::file_size(link->share(call, rank)) == bytes, "the ranks reduce different numbers of bytes");
        std::ifstream(link->share(call, rank), std::ios::binary).read(reinterpret_cast<char*>(share.data()), bytes);
        for (size_t i = 0; i < count; ++i) totals[i] += exact(share[i]) / static_cast<double>(link->size);
      }
      std::ranges::transform(totals, reinterpret_cast<T*>(own), sampan::convert<T, Exact<T>>);
    });
  });
  return ncclSuccess;
}
