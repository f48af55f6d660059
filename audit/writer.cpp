#include "audit/writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <utility>

#include "audit/clock.h"
#include "audit/file_appender.h"
#include "audit/private_key.h"
#include "audit/records.h"
#include "audit/responder.h"
#include "audit/resume.h"
#include "audit/retention.h"

namespace spillway::audit {
namespace {

// Half of the largest, so that a seal which comes a little late still needs only one sync.
constexpr std::size_t kFullBlockBytes = kMostPayloadBytes / 2;

std::uint64_t checked_cap(std::uint64_t max_bytes) {
  if (max_bytes >= TrailWriter::kLeastMaxBytes) return max_bytes;
  throw TrailError(
      fmt::format("a trail cannot be kept within {} bytes; allow it at least 1 MiB", max_bytes));
}

}  // namespace

class TrailWriter::State {
 public:
  explicit State(const Options& options)
      : max_bytes_(checked_cap(options.max_bytes)),
        directory_(Directory::prepare(options.directory)),
        lock_(directory_.lock()),
        key_(options.key_file),
        resumed_(resume(directory_, key_)),
        retention_(directory_, max_bytes_, resumed_.origin, resumed_.oldest),
        responder_(directory_) {}

  void start(v1::AuditStart start) {
    // A key that cannot be saved is refused before it signs anything.
    key_.save();
    begin_file(retention_.file_bytes());
    tidy_up();
    if (resumed_.key_was_old) {
      warn(
          fmt::format("the audit key {} was older than its trail, and has been moved forward; "
                      "destroy every copy of it, as a copy can rewrite the trail",
                      key_.path()));
    }

    start.set_previous_stop(resumed_.previous_stop);
    start.set_unsealed_bytes(resumed_.link.tail.size);
    v1::AuditRecord record;
    *record.mutable_start() = std::move(start);
    seal_alone(record);
  }

  void seal(PendingRecords& records) {
    if (untidy_) try_or_warn([&] { tidy_up(); });
    while (records.records() > 0) {
      const std::uint64_t room = make_room(records.front(0).payload.size());
      const auto batch = records.front(std::min(room, kMostPayloadBytes));
      responder_.sealed(file_->append(batch.payload));
      records.pop(batch);
      ++sealed_blocks;
    }
  }

  // Apart from what is pending, so that a failure leaves no such record to be sealed later.
  void seal_alone(v1::AuditRecord& record) {
    record.set_time_ns(now_ns());
    PendingRecords alone(kMostRecordBytes);
    if (!alone.push(record, kMostRecordBytes)) throw std::length_error("the record is too large");
    seal(alone);
  }

  const Responder& responder() const { return responder_; }

  PendingRecords pending{kMostPendingBytes};
  std::uint64_t sealed_blocks = 0;
  std::deque<std::string> warnings;

 private:
  // Returns the room for the next block's payload, which is at least `payload_bytes`.
  std::uint64_t make_room(std::uint64_t payload_bytes) {
    const std::uint64_t block_bytes = sizeof(BlockHeader) + payload_bytes;
    const auto fits = [&](std::uint64_t limit) { return file_->size() + block_bytes <= limit; };
    const auto rotate = [&] {
      begin_file(std::max(retention_.file_bytes(), sizeof(FileHeader) + block_bytes));
      try_or_warn([&] { tidy_up(); });
    };

    if (!file_->is_undisturbed()) {
      responder_.lost_blocks_of(file_->number());
      warn(fmt::format("{} was changed or removed while it was being written; verify the trail",
                       directory_.path_of(file_->number())));
      rotate();
    } else if (!fits(retention_.room())) {
      // While a retired file cannot be removed, a new file would gain nothing.
      retention_.remove_retired();
      rotate();
    } else if (!fits(file_limit_)) {
      try_or_warn(rotate);  // failing that, the file grows while the cap allows
    }

    if (!fits(retention_.room())) retention_.remove_retired();
    const std::uint64_t limit =
        fits(file_limit_) ? std::min(file_limit_, retention_.room()) : retention_.room();
    return limit - file_->size() - sizeof(BlockHeader);
  }

  // After a TrailError the present file is still the last.
  void begin_file(std::uint64_t limit) {
    const KeyTree& tree = key_->tree;
    if (tree.used_up()) {
      throw TrailError(fmt::format(
          "the audit key {} has signed its last file; make a new one, and give it a new directory",
          key_.path()));
    }
    if (!lock_.is_at_its_path()) lock_ = Directory::prepare(directory_.path()).lock();

    SigningKey block_key = SigningKey::random();
    SigningKey answer_key = SigningKey::random();
    const std::uint64_t present_bytes = file_ ? file_->size() : 0;
    FileHeader header{.file = tree.leaf,
                      .origin = resumed_.origin,
                      .oldest = retention_.oldest_to_keep(tree.leaf - 1, present_bytes, limit),
                      .previous = file_ ? file_->link() : resumed_.link,
                      .root = tree.root,
                      .block_key = block_key.public_key(),
                      .answer_key = answer_key.public_key(),
                      .path = tree.path};
    seal_with(SigningKey(tree.leaf_seed), Purpose::kFile, header);
    File file = directory_.create(header);

    key_->move_past(header, directory_.path());
    responder_.began_file(header, std::move(answer_key));
    if (file_) retention_.ended(file_->number(), present_bytes);
    retention_.retire_before(header.oldest);
    file_.emplace(std::move(file), header, std::move(block_key));
    file_limit_ = limit;
    untidy_ = true;
    last_warning_.clear();
  }

  // What must follow a new file. It is tried again at each seal until it succeeds.
  void tidy_up() {
    try_or_warn([&] { retention_.remove_retired(); });
    key_.save();
    untidy_ = false;
  }

  template <typename Action>
  void try_or_warn(const Action& action) {
    try {
      action();
    } catch (const TrailError& error) {
      warn(error.what());
    }
  }

  // A failure that lasts is told once for each file.
  void warn(const std::string& warning) {
    constexpr std::size_t kMostWaiting = 16;
    if (warning == last_warning_ || warnings.size() == kMostWaiting) return;
    warnings.push_back(last_warning_ = warning);
  }

  const std::uint64_t max_bytes_;
  const Directory directory_;
  File lock_;
  LockedKey key_;
  const Resumption resumed_;
  Retention retention_;
  Responder responder_;
  std::optional<FileAppender> file_;
  std::uint64_t file_limit_ = 0;
  bool untidy_ = false;
  std::string last_warning_;
};

TrailWriter::TrailWriter(const Options& options, v1::AuditStart start)
    : state_(std::make_unique<State>(options)) {
  state_->start(std::move(start));
}

TrailWriter::~TrailWriter() = default;

bool TrailWriter::append(const v1::AuditRecord& record) {
  return state_->pending.push(record, kMostRecordBytes);
}

bool TrailWriter::has_full_block() const { return state_->pending.bytes() >= kFullBlockBytes; }

void TrailWriter::seal() { state_->seal(state_->pending); }

void TrailWriter::close() {
  seal();
  v1::AuditRecord record;
  record.mutable_stop();
  state_->seal_alone(record);
}

std::optional<std::string> TrailWriter::take_warning() {
  if (state_->warnings.empty()) return std::nullopt;
  std::string warning = std::move(state_->warnings.front());
  state_->warnings.pop_front();
  return warning;
}

std::uint64_t TrailWriter::sealed_blocks() const { return state_->sealed_blocks; }

std::uint64_t TrailWriter::pending_records() const { return state_->pending.records(); }

v1::ChallengeResponse TrailWriter::answer(const v1::ChallengeRequest& request) const {
  return state_->responder().answer(request);
}

}  // namespace spillway::audit
