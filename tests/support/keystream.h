#pragma once

#include <openssl/evp.h>

#include <array>
#include <cstdint>

namespace privet::testing {

// A block of OpenSSL's ChaCha20, which shares no code with privet's.
inline std::array<std::uint64_t, 8> openssl_chacha20(const std::array<std::uint64_t, 4>& key,
                                                     std::uint64_t counter, std::uint64_t nonce) {
  const std::array<std::uint64_t, 2> start{counter, nonce};
  std::array<std::uint64_t, 8> block{};
  auto* bytes = reinterpret_cast<unsigned char*>(block.data());
  int written = 0;
  EVP_CIPHER_CTX* cipher = EVP_CIPHER_CTX_new();
  EVP_EncryptInit_ex(cipher, EVP_chacha20(), nullptr,
                     reinterpret_cast<const unsigned char*>(key.data()),
                     reinterpret_cast<const unsigned char*>(start.data()));
  EVP_EncryptUpdate(cipher, bytes, &written, bytes, sizeof block);
  EVP_CIPHER_CTX_free(cipher);
  return block;
}

}  // namespace privet::testing
