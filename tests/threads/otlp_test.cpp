#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <gtest/gtest.h>

#include <thread>

#include "agent/loop/publisher.h"
#include "agent/otlp/exporter.h"
#include "tests/threads/numbered.h"

namespace spillway {
namespace {

using namespace std::chrono_literals;

// An endpoint that takes one call at a time, on the test's own thread.
class Receiver {
 public:
  Receiver() {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port_);
    builder.RegisterAsyncGenericService(&service_);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
  }
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  ~Receiver() {
    server_->Shutdown(std::chrono::system_clock::now());
    queue_->Shutdown();
    while (completes()) {
    }
  }

  OtlpSettings settings() const {
    OtlpSettings settings;
    settings.endpoint = HostPort{"127.0.0.1", static_cast<std::uint16_t>(port_)};
    settings.insecure = true;
    settings.interval = 1ms;
    settings.timeout = 1min;
    return settings;
  }

  void answer_next(grpc::StatusCode code) {
    grpc::GenericServerContext context;
    grpc::GenericServerAsyncReaderWriter call(&context);
    service_.RequestCall(&context, &call, queue_.get(), queue_.get(), this);
    ASSERT_TRUE(completes());
    const grpc::Slice empty("");
    if (code == grpc::OK) {
      call.WriteAndFinish(grpc::ByteBuffer(&empty, 1), {}, grpc::Status::OK, this);
    } else {
      call.Finish({code, "as the test asked"}, this);
    }
    ASSERT_TRUE(completes());
  }

 private:
  bool completes() {
    void* tag = nullptr;
    bool ok = false;
    return queue_->Next(&tag, &ok);
  }

  int port_ = 0;
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
};

TEST(OtlpExporter, QueuesAndCountsWhileTheLoopPublishes) {
  Receiver receiver;
  Publisher publisher({});
  const OtlpExporter exporter(receiver.settings(), [&] { return publisher.latest(); });
  const std::jthread loop([&](const std::stop_token& stop) {
    for (unsigned number = 1; !stop.stop_requested(); ++number) {
      Snapshot snapshot = numbered_snapshot(number);
      snapshot.agent.otlp = exporter.counts();
      publisher.publish(std::move(snapshot));
      std::this_thread::sleep_for(100us);
    }
  });

  for (const auto code : {grpc::OK, grpc::ABORTED, grpc::OK, grpc::INVALID_ARGUMENT, grpc::OK}) {
    receiver.answer_next(code);
  }
  for (int i = 0; i < 6000 && exporter.counts().sent < 3; ++i) std::this_thread::sleep_for(10ms);
  const OtlpCounts counts = exporter.counts();
  EXPECT_EQ(counts.sent, 3);
  EXPECT_EQ(counts.failed, 2);
  EXPECT_GE(counts.dropped, 1);  // the refused one, and any that overflowed during the retry's wait
  // The exporter's thread is now in a call that nobody answers, which its destructor must cancel.
}

}  // namespace
}  // namespace spillway
