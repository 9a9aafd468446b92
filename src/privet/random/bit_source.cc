#include "privet/random/bit_source.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <sys/random.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace privet::random {
namespace {

// Wiped when it goes out of scope.
template <std::size_t kSize>
struct SecretWords {
  SecretWords() = default;
  SecretWords(const SecretWords&) = delete;
  SecretWords& operator=(const SecretWords&) = delete;
  ~SecretWords() { OPENSSL_cleanse(words.data(), sizeof words); }

  std::array<std::uint64_t, kSize> words{};
};

using Key = SecretWords<4>;
using Counter = std::array<unsigned char, 16>;

// How many forks lie between the first process and this one. Only a new child, which has a single
// thread, writes it.
std::uint64_t fork_depth = 0;

void watch_forks() {
  static const int failure = pthread_atfork(nullptr, nullptr, [] { ++fork_depth; });
  if (failure != 0) throw std::system_error(failure, std::generic_category(), "pthread_atfork");
}

void take_from_system(Key& key) {
  if (getentropy(key.words.data(), sizeof key.words) != 0) {
    throw std::system_error(errno, std::generic_category(), "no entropy from the system");
  }
}

void require_cipher(bool worked) {
  if (!worked) throw std::runtime_error("OpenSSL cannot run AES-256-CTR");
}

}  // namespace

// Aligned so that the sources of two threads never share a cache line.
class alignas(64) BitSource::Keystream {
 public:
  Keystream(const Key& key, bool secure) : secure_(secure) {
    require_cipher(cipher_ != nullptr);
    set_key(key);
  }

  bool secure() const { return secure_; }

  void seek(const Counter& counter) {
    require_cipher(EVP_EncryptInit_ex(cipher_.get(), nullptr, nullptr, nullptr, counter.data()) ==
                   1);
    used_ = kBuffered;
  }

  std::uint64_t word() {
    renew_after_fork();
    if (used_ == kBuffered) {
      generate(buffer_.words);
      used_ = 0;
    }
    return buffer_.words[used_++];
  }

  // A long span leaves the buffer for later, which keeps the cipher on whole runs of blocks.
  void fill(std::span<std::uint64_t> words) {
    renew_after_fork();
    if (words.size() >= kBuffered) return generate(words);
    for (std::uint64_t& slot : words) slot = word();
  }

 private:
  static constexpr std::size_t kBuffered = 32;

  void set_key(const Key& key) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(key.words.data());
    require_cipher(EVP_EncryptInit_ex(cipher_.get(), EVP_aes_256_ctr(), nullptr, bytes,
                                      Counter{}.data()) == 1);
    used_ = kBuffered;
    keyed_at_depth_ = fork_depth;
  }

  void renew_after_fork() {
    if (keyed_at_depth_ != fork_depth && secure_) [[unlikely]] {
      Key key;
      take_from_system(key);
      set_key(key);
      // A reader of Streams will seek under this key too, so it goes on in a lane that none has.
      seek({0xFF, 0xFF, 0xFF, 0xFF});
    }
  }

  // The keystream is what zeros encrypt to.
  void generate(std::span<std::uint64_t> words) {
    static constexpr std::array<unsigned char, 4096> kZeros{};
    auto* bytes = reinterpret_cast<unsigned char*>(words.data());
    for (std::size_t done = 0; done < words.size_bytes(); done += kZeros.size()) {
      const int size = static_cast<int>(std::min(kZeros.size(), words.size_bytes() - done));
      int written = 0;
      const int status =
          EVP_EncryptUpdate(cipher_.get(), bytes + done, &written, kZeros.data(), size);
      require_cipher(status == 1 && written == size);
    }
  }

  // Freeing the context wipes the key schedule.
  std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> cipher_{EVP_CIPHER_CTX_new(),
                                                                          &EVP_CIPHER_CTX_free};
  bool secure_;
  std::uint64_t keyed_at_depth_ = 0;
  std::size_t used_ = kBuffered;
  SecretWords<kBuffered> buffer_;
};

BitSource::BitSource(std::unique_ptr<Keystream> keystream) : keystream_(std::move(keystream)) {}
BitSource::BitSource(BitSource&& other) noexcept = default;
BitSource& BitSource::operator=(BitSource&& other) noexcept = default;
BitSource::~BitSource() = default;

BitSource BitSource::secure() {
  watch_forks();
  Key key;
  take_from_system(key);
  return BitSource(std::make_unique<Keystream>(key, true));
}

BitSource BitSource::insecure(std::uint64_t seed) {
  Key key;
  key.words[0] = seed;
  return BitSource(std::make_unique<Keystream>(key, false));
}

BitSource BitSource::split() {
  Key key;
  fill(key.words);
  return BitSource(std::make_unique<Keystream>(key, keystream_->secure()));
}

std::uint64_t BitSource::word() { return keystream_->word(); }
void BitSource::fill(std::span<std::uint64_t> words) { keystream_->fill(words); }

// Lemire's method. Of the products word * bound with a given high half, exactly
// floor(2^64 / bound) have a low half of at least 2^64 mod bound.
std::uint64_t BitSource::below(std::uint64_t bound) {
  if (bound == 0) throw std::invalid_argument("no integer lies in [0, 0)");
  while (true) {
    const Uint128 product = Uint128{word()} * bound;
    const auto low = static_cast<std::uint64_t>(product);
    if (low >= bound || low >= -bound % bound) return static_cast<std::uint64_t>(product >> 64);
  }
}

Streams::Streams(BitSource& parent, std::size_t lanes, int workers) {
  if (lanes >> 32 != 0 || workers < 1) {
    throw std::invalid_argument("streams need a worker, and fewer than 2^32 lanes");
  }
  opened_ = std::vector<std::atomic<std::uint64_t>>(lanes);
  Key key;
  parent.fill(key.words);
  for (int worker = 0; worker < workers; ++worker) {
    readers_.push_back(
        BitSource(std::make_unique<BitSource::Keystream>(key, parent.keystream_->secure())));
  }
}

// The counter holds the lane in 32 bits, the stream's number in 48, and 48 for the cipher to count
// in. Streams could meet only after 2^48 on one lane, or four petabytes from one stream.
BitSource& Streams::next(int worker, std::size_t lane) {
  const std::uint64_t number = opened_.at(lane).fetch_add(1, std::memory_order_relaxed);
  const Uint128 start = Uint128{lane} << 96 | Uint128{number} << 48;
  Counter counter;
  for (std::size_t i = 0; i < counter.size(); ++i) {
    counter[i] = static_cast<unsigned char>(start >> (120 - 8 * i));
  }
  BitSource& reader = readers_.at(static_cast<std::size_t>(worker));
  reader.keystream_->seek(counter);
  return reader;
}

}  // namespace privet::random
