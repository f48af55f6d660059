#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <string>

#include "filter/audit_ring.h"
#include "filter/protected_syscalls.h"

namespace spillway {

// A record as the gate would write it.
class ProtectedCallBuilder {
 public:
  ProtectedCallBuilder(std::string_view syscall, const std::map<audit_text, std::string>& texts) {
    const auto syscalls = protectable_syscalls();
    record().id = std::ranges::find(syscalls, syscall, &ProtectedSyscall::name) - syscalls.begin();
    char* next = bytes_->text.data();
    for (const auto& [which, text] : texts) {
      record().text_bytes[which] = text.size();
      next = std::ranges::copy(text, next).out;
    }
  }

  audit_record& record() { return bytes_->record; }
  ProtectedCall call() const { return ProtectedCall(bytes_->record); }

 private:
  struct Bytes {
    audit_record record{};
    std::array<char, AUDIT_STRING_BYTES> text{};
  };

  std::unique_ptr<Bytes> bytes_ = std::make_unique<Bytes>();
};

}  // namespace spillway
