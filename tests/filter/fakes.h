#pragma once

#include <cstring>
#include <map>
#include <vector>

#include "filter/libscap.h"
#include "filter/ls_filter.h"

namespace spillway {

// One of Falco's events, in a buffer of its exact size so that a sanitizer sees any overrun.
class Event {
 public:
  Event(int type, std::int64_t tid, std::uint64_t ns, const std::vector<std::int64_t>& parameters,
        std::uint16_t parameter_bytes = sizeof(std::int64_t))
      : bytes_(sizeof(ppm_evt_hdr) +
               parameters.size() * (sizeof(parameter_bytes) + parameter_bytes)) {
    header() = {.ts = ns,
                .tid = static_cast<std::uint64_t>(tid),
                .len = static_cast<std::uint32_t>(bytes_.size()),
                .type = static_cast<std::uint16_t>(type),
                .nparams = static_cast<std::uint32_t>(parameters.size())};
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      set_length(i, parameter_bytes);
      std::memcpy(&bytes_[bytes_.size() - (parameters.size() - i) * parameter_bytes],
                  &parameters[i], parameter_bytes);
    }
  }

  ppm_evt_hdr& header() { return *reinterpret_cast<ppm_evt_hdr*>(bytes_.data()); }

  void set_length(std::size_t parameter, std::uint16_t length) {
    std::memcpy(&bytes_[sizeof(ppm_evt_hdr) + parameter * sizeof(length)], &length, sizeof(length));
  }

 private:
  std::vector<char> bytes_;
};

inline constexpr std::int64_t kFileFd = 3;
inline constexpr std::int64_t kNetFd = 4;
inline constexpr std::int64_t kPipeFd = 5;

// The threads of one process, which share its descriptors and its totals.
struct FakeThreads : ThreadDirectory {
  FilteredThread& thread(std::int64_t tid) override {
    FilteredThread& found = threads[tid];
    found.process = process;
    found.totals = totals;
    return found;
  }

  Kind kind_of(std::int64_t /*tid*/, std::int64_t fd) override {
    return kinds.contains(fd) ? kinds[fd] : Kind::kOther;
  }

  const Totals& settle() {
    for (auto& [tid, each] : threads) each.settle();
    return *totals;
  }

  std::shared_ptr<FilteredProcess> process = std::make_shared<FilteredProcess>();
  std::shared_ptr<Totals> totals = std::make_shared<Totals>();
  std::map<std::int64_t, FilteredThread> threads;
  std::map<std::int64_t, Kind> kinds{
      {kFileFd, Kind::kFile}, {kNetFd, Kind::kNet}, {kPipeFd, Kind::kIpc}};
};

}  // namespace spillway
