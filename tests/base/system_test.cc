#include <gtest/gtest.h>
#include <mpfr.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <iterator>
#include <vector>

#include "privet/base/file_parts.h"
#include "privet/base/files.h"
#include "privet/base/threads.h"
#include "support/refusal.h"
#include "support/temporary_folder.h"

namespace privet {
namespace {

namespace fs = std::filesystem;
using ::testing::Each;
using ::testing::HasSubstr;
using testing::refusal;

TEST(ThreadPool, VisitsEachIndexOnce) {
  ThreadPool pool(3);
  std::vector<int> visits(100);
  for (int round = 0; round < 200; ++round) {
    pool.for_each(visits.size(), [&](int, std::size_t index) { ++visits[index]; });
  }
  EXPECT_THAT(visits, Each(200));
}

TEST(ThreadPool, PassesOnAWorkersErrorAndGoesOn) {
  ThreadPool pool(2);
  const auto fail_in_worker = [](int worker) {
    if (worker == 1) throw InputError("bad cell");
  };
  EXPECT_EQ(refusal([&] { pool.run(fail_in_worker); }), "bad cell");
  std::atomic<int> calls = 0;
  pool.run([&](int) { ++calls; });
  EXPECT_EQ(calls, 2);
}

TEST(ThreadPool, LeavesNoCacheOfMpfrBehind) {
  const auto count_blocks_left = [] {
    static std::atomic<int> blocks = 0;
    mpfr_mp_memory_cleanup();
    mp_set_memory_functions([](std::size_t size) { return ++blocks, std::malloc(size); }, nullptr,
                            [](void* block, std::size_t) { --blocks, std::free(block); });
    ThreadPool(2).run([](int worker) {
      MPFR_DECL_INIT(pi, 200);
      if (worker == 1) mpfr_const_pi(pi, MPFR_RNDN);
    });
    ::_exit(blocks == 0 ? 0 : 1);
  };
  EXPECT_EXIT(count_blocks_left(), ::testing::ExitedWithCode(0), "");
}

TEST(ThreadPool, MakesDoWithTheThreadsThatTheSystemAllows) {
  const auto work_without_room_for_stacks = [] {
    rlimit room{};
    ::getrlimit(RLIMIT_AS, &room);
    room.rlim_cur = std::stoul(read_file("/proc/self/statm", "size", 999)) * ::getpagesize();
    room.rlim_cur += 32 << 20;
    ::setrlimit(RLIMIT_AS, &room);
    ThreadPool pool(kMaxThreads);
    std::atomic<int> calls = 0;
    pool.run([&](int) { ++calls; });
    ::_exit(calls == pool.size() && calls < kMaxThreads ? 0 : 1);
  };
  EXPECT_EXIT(work_without_room_for_stacks(), ::testing::ExitedWithCode(0), "");
}

TEST(Files, KeepsAReplacedFileAsPrivateAsItWas) {
  const testing::TemporaryFolder folder;
  const fs::path path = folder.write("a.txt", "old");
  fs::permissions(path, fs::perms{0600});
  write_file(path, "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms{0600});
}

TEST(Files, WritesThroughALink) {
  const testing::TemporaryFolder folder;
  const fs::path target = folder.write("a.txt", "old");
  fs::create_symlink(target, folder.path() / "link");
  EXPECT_TRUE(fs::is_symlink(folder.write("link", "new")));
  EXPECT_EQ(read_file(target, "note", 3), "new");
}

TEST(Files, ReplacesAFileAndLeavesNoDraft) {
  const testing::TemporaryFolder folder;
  folder.write("a.txt", "old");
  EXPECT_EQ(read_file(folder.write("a.txt", "new"), "note", 3), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, WritesAllPartsOrNone) {
  const testing::TemporaryFolder folder;
  const fs::path path = folder.write("a.txt", "old");
  const auto write = [&](bool fails) {
    write_file_in_parts(path, [&](Append append) {
      append("ne");
      if (fails) throw InputError("stopped");
      append("w");
    });
  };
  EXPECT_EQ(refusal([&] { write(true); }), "stopped");
  EXPECT_EQ(read_file(path, "note", 3), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
  write(false);
  EXPECT_EQ(read_file(path, "note", 3), "new");
}

TEST(Files, NamesTheCause) {
  const testing::TemporaryFolder folder;
  EXPECT_THAT(refusal([&] { return read_file(folder.path() / "none", "plan", 9); }),
              HasSubstr("No such file"));
  EXPECT_THAT(refusal([&] { return read_file(folder.write("long", "1234"), "plan", 3); }),
              HasSubstr("over the limit"));
  EXPECT_THAT(refusal([&] { require_writable(folder.path() / "none" / "a"); }),
              HasSubstr("folder that exists"));
  EXPECT_THAT(refusal([&] { require_writable(folder.path()); }), HasSubstr("not a regular file"));
}

}  // namespace
}  // namespace privet
