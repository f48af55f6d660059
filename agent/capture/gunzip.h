#pragma once

#include "agent/capture/stream.h"

namespace spillway {

bool is_at_gzip(ByteStream& stream);

// Unzips the gzip members that come next in `zipped`, and leaves what follows them. The source
// gives every byte that can be recovered before it throws CaptureDamage.
ByteSource gunzip(ByteStream& zipped);

}  // namespace spillway
