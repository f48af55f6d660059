#include "filter/records.h"

#include <algorithm>

namespace spillway {
namespace {

template <typename Record>
const char* text_after(const Record* record) {
  return reinterpret_cast<const char*>(record + 1);
}

std::optional<Endpoint> server_of(const gate_descriptor& socket) {
  const bool is_server = socket.role == GATE_SERVER;
  const std::uint16_t port = is_server ? socket.local_port : socket.remote_port;
  if (socket.role == GATE_ROLE_UNKNOWN || port == 0) return std::nullopt;
  const __u8* address = is_server ? socket.local_address : socket.remote_address;
  return Endpoint::from({address, socket.ipv6 ? 16U : 4U}, port, is_server);
}

}  // namespace

std::string_view ThreadRecord::command_line() const {
  return {text_after(record_), record_->command_line_bytes};
}

std::string_view ThreadRecord::executable() const {
  return {command_line().end(), record_->executable_bytes};
}

std::string_view ThreadRecord::directory() const {
  return {executable().end(), record_->directory_bytes};
}

std::string_view CallRecord::path(std::size_t descriptor) const {
  const std::size_t offset = descriptor == 0 ? 0 : record_->descriptors[0].path_bytes;
  return {text_after(record_) + offset, record_->descriptors[descriptor].path_bytes};
}

std::size_t CallRecord::transfer_count() const {
  if (record_->shape > GATE_TRANSFER || is_retry(record_->result)) return 0;
  return record_->shape == GATE_TRANSFER ? 2 : 1;
}

Transfer CallRecord::transfer(std::size_t descriptor) const {
  const gate_descriptor& target = record_->descriptors[descriptor];
  const bool writes = record_->shape == GATE_WRITE || descriptor == 1;
  return {.kind = static_cast<Kind>(target.kind),
          .direction = writes ? Direction::kWrite : Direction::kRead,
          .path = path(descriptor),
          .endpoint = server_of(target),
          .bytes = static_cast<double>(std::max<__s64>(record_->result, 0)),
          .weight = weight()};
}

}  // namespace spillway
