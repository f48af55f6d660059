#pragma once

#include <string>
#include <string_view>

namespace spillway {

// Replaces the file whole or not at all, keeping its permissions and any symlink to it. "-" is
// standard output. Devices, FIFOs and open descriptors (/dev/stdout) are written directly.
// Throws std::runtime_error.
void write_file_atomically(const std::string& path, std::string_view content);

// Throws now what write_file_atomically would foreseeably throw later. Leaves nothing behind.
void check_writable(const std::string& path);

}  // namespace spillway
