#include "views/auth/key.h"

#include <glib.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ECDSA_SIG, ECDSA_SIG_free)

enum { ES256_BYTES = 2 * KEY_P256_BYTES, ES256_MOST_DER_BYTES = ES256_BYTES + 8 };

const char *algorithm_name(Algorithm algorithm) {
    static const char *const names[] = {"HS256", "RS256", "ES256"};
    return names[algorithm];
}

/* OpenSSL queues errors on the thread, where libpq would later take them for its own. */
static bool settled(bool succeeded) {
    ERR_clear_error();
    return succeeded;
}

static void free_material(void *material) {
    EVP_PKEY_free(material);
}

bool key_from_secret(Arena *arena, const char *secret, Key *key, Error *error) {
    size_t length = strlen(secret);
    if (length < KEY_LEAST_SECRET_BYTES) {
        error_set(error, ERROR_REQUEST, "SHASTA_JWT_SECRET is shorter than %d bytes, so it could be guessed",
                  KEY_LEAST_SECRET_BYTES);
        return error_hint(error, "make one with `openssl rand -hex 32`");
    }
    if (strstr(secret, "-----BEGIN") || strstr(secret, "\"kty\"")) {
        error_set(error, ERROR_REQUEST, "SHASTA_JWT_SECRET holds a PEM or JSON key, not a secret");
        return error_hint(error, "anyone who knows a public key could sign with it: give its file with --jwt-key");
    }
    *key = (Key){ALGORITHM_HS256,
                 .material = EVP_PKEY_new_raw_private_key(EVP_PKEY_HMAC, NULL, (const unsigned char *)secret, length)};
    arena_on_free(arena, free_material, key->material);
    return settled(key->material) || error_set(error, ERROR_REQUEST, "OpenSSL cannot use SHASTA_JWT_SECRET");
}

static bool is_on_p256(const EVP_PKEY *material) {
    char curve[sizeof SN_X9_62_prime256v1];
    return settled(EVP_PKEY_is_a(material, "EC") && EVP_PKEY_get_group_name(material, curve, sizeof curve, NULL) &&
                   strcmp(curve, SN_X9_62_prime256v1) == 0);
}

bool key_from_material(Arena *arena, EVP_PKEY *material, Key *key, Error *error) {
    arena_on_free(arena, free_material, material);
    bool is_rsa = EVP_PKEY_is_a(material, "RSA");
    *key = (Key){is_rsa ? ALGORITHM_RS256 : ALGORITHM_ES256, .material = material};
    if (!is_rsa && !is_on_p256(material))
        return error_set(error, ERROR_REQUEST, "the key is neither RSA nor EC on the curve P-256");
    if (is_rsa && EVP_PKEY_get_bits(material) < KEY_LEAST_RSA_BITS)
        return error_set(error, ERROR_REQUEST, "the RSA key has %d bits, and needs at least %d",
                         EVP_PKEY_get_bits(material), KEY_LEAST_RSA_BITS);
    g_autoptr(EVP_PKEY_CTX) context = EVP_PKEY_CTX_new(material, NULL);
    return settled(context && EVP_PKEY_public_check(context) == 1) ||
           error_set(error, ERROR_REQUEST, "the key's numbers are not those of a sound key");
}

/* `length` comes in as the room at `signature`. */
static bool sign(const Key *key, Text message, unsigned char *signature, size_t *length) {
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    return settled(context && EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key->material) == 1 &&
                   EVP_DigestSign(context, signature, length, (const unsigned char *)message.bytes, message.length) ==
                       1);
}

static bool verify(const Key *key, Text message, const unsigned char *signature, size_t length) {
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    return settled(context && EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, key->material) == 1 &&
                   EVP_DigestVerify(context, signature, length, (const unsigned char *)message.bytes, message.length) ==
                       1);
}

static bool verify_hmac(const Key *key, Text message, const unsigned char *signature) {
    unsigned char expected[SHA256_DIGEST_LENGTH];
    size_t length = sizeof expected;
    return sign(key, message, expected, &length) && CRYPTO_memcmp(expected, signature, sizeof expected) == 0;
}

/* OpenSSL wants r and s in DER. */
static bool verify_ecdsa(const Key *key, Text message, const unsigned char *signature) {
    g_autoptr(ECDSA_SIG) pair = ECDSA_SIG_new();
    if (!pair || !ECDSA_SIG_set0(pair, BN_bin2bn(signature, KEY_P256_BYTES, NULL),
                                 BN_bin2bn(signature + KEY_P256_BYTES, KEY_P256_BYTES, NULL)))
        return settled(false);
    unsigned char der[ES256_MOST_DER_BYTES], *end = der;
    i2d_ECDSA_SIG(pair, &end);
    return verify(key, message, der, end - der);
}

bool key_verifies(const Key *key, Text message, Text signature) {
    const unsigned char *bytes = (const unsigned char *)signature.bytes;
    if (key->algorithm == ALGORITHM_HS256)
        return signature.length == SHA256_DIGEST_LENGTH && verify_hmac(key, message, bytes);
    if (key->algorithm == ALGORITHM_ES256)
        return signature.length == ES256_BYTES && verify_ecdsa(key, message, bytes);
    return verify(key, message, bytes, signature.length);
}

static bool unwrap_ecdsa(unsigned char *signature, size_t *length) {
    const unsigned char *der = signature;
    g_autoptr(ECDSA_SIG) pair = d2i_ECDSA_SIG(NULL, &der, (long)*length);
    *length = ES256_BYTES;
    return pair && BN_bn2binpad(ECDSA_SIG_get0_r(pair), signature, KEY_P256_BYTES) > 0 &&
           BN_bn2binpad(ECDSA_SIG_get0_s(pair), signature + KEY_P256_BYTES, KEY_P256_BYTES) > 0;
}

bool key_sign(const Key *key, Text message, Arena *arena, Text *signature, Error *error) {
    size_t length = key->algorithm == ALGORITHM_HS256 ? SHA256_DIGEST_LENGTH : EVP_PKEY_get_size(key->material);
    unsigned char *bytes = arena_alloc(arena, length);
    if (!sign(key, message, bytes, &length) || (key->algorithm == ALGORITHM_ES256 && !unwrap_ecdsa(bytes, &length)))
        return error_set(error, ERROR_REQUEST, "OpenSSL cannot sign with the key");
    *signature = (Text){(const char *)bytes, length};
    return true;
}
