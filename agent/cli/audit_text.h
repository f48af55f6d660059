#pragma once

#include <spillway/v1/audit.pb.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "audit/reader.h"

// What the audit commands print.
namespace spillway {

// One flat object and a newline, safe for a terminal. Text that is not UTF-8 is repaired, and
// KEY_hex then holds its exact bytes.
void append_json_line(std::uint64_t block, const v1::AuditRecord& record, std::string& out);

// The account that `verify` gives, after checking this many remembered heads.
std::string describe_trail(const audit::TrailReport& report, std::size_t heads);
std::string describe_ending(const audit::TrailReport& report);

// RFC 3339, in UTC with nanoseconds.
std::string format_time(std::uint64_t ns);
std::string to_hex(std::string_view bytes);

}  // namespace spillway
