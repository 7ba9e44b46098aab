// genc for C++11 and later: an allocator, collected objects and typed references. Where genc.h
// fails, these throw std::bad_alloc, or std::system_error for a bad argument.
#ifndef GENC_HPP
#define GENC_HPP

#include "genc.h"

#include <cerrno>
#include <cstddef>
#include <new>
#include <system_error>
#include <type_traits>
#include <utility>

namespace genc
{

// Whether a T holds no pointers, so that its blocks need no scanning. May be specialized. Integers
// that could hold a pointer are scanned; the bytes of a std::string are not.
template <class T>
struct is_atomic
    : std::integral_constant<bool, std::is_floating_point<T>::value ||
                                       (std::is_integral<T>::value && sizeof(T) < sizeof(void *))> {
};

namespace detail
{

[[noreturn]] inline void fail()
{
    if (errno == ENOMEM)
        throw std::bad_alloc();
    throw std::system_error(errno, std::generic_category(), "genc");
}

template <class T> T *checked(T *result)
{
    if (!result)
        fail();
    return result;
}

template <class T> void *allocate(std::size_t count)
{
    constexpr std::size_t size = sizeof(T); // NOLINT(bugprone-sizeof-expression): any type
    if (count > static_cast<std::size_t>(-1) / size)
        throw std::bad_array_new_length();
    if (alignof(T) > 16)
        return checked(genc_malloc_aligned(alignof(T), count * size));
    using plain = typename std::remove_cv<T>::type;
    return checked((is_atomic<plain>::value ? genc_malloc_atomic : genc_malloc)(count * size));
}

template <class T> void *address_of(T *object)
{
    return const_cast<void *>(static_cast<const volatile void *>(object));
}

// The target may be a member or a base of its block, so its offset is kept.
template <class T, genc_ref *(*create)(void *, genc_queue *)> class reference
{
  public:
    reference() noexcept = default;

    reference(T *target, genc_queue *queue = nullptr)
    {
        if (!target)
            return;
        void *block = checked(genc_base(address_of(target)));
        ref_ = checked(create(block, queue));
        offset_ = static_cast<char *>(address_of(target)) - static_cast<char *>(block);
    }

    // The target, or nullptr once the reference is cleared.
    T *get() const noexcept
    {
        char *block = ref_ ? static_cast<char *>(genc_ref_get(ref_)) : nullptr;
        return block ? static_cast<T *>(static_cast<void *>(block + offset_)) : nullptr;
    }

    // Empties this object. Its copies keep the reference.
    void reset() noexcept
    {
        ref_ = nullptr;
    }

    // For the calls of genc.h, and for comparing with what a queue returns.
    genc_ref *native() const noexcept
    {
        return ref_;
    }

  private:
    genc_ref *ref_ = nullptr;
    std::ptrdiff_t offset_ = 0;
};

} // namespace detail

template <class T> using weak_ref = detail::reference<T, genc_weak_new>;
template <class T> using soft_ref = detail::reference<T, genc_soft_new>;
template <class T> using phantom_ref = detail::reference<T, genc_phantom_new>;

// For containers. Their memory is freed as usual, or collected if the container is never destroyed.
template <class T> struct allocator {
    using value_type = T;

    allocator() noexcept = default;

    template <class U> allocator(const allocator<U> &) noexcept
    {
    }

    T *allocate(std::size_t count)
    {
        return static_cast<T *>(detail::allocate<T>(count));
    }

    void deallocate(T *block, std::size_t) noexcept
    {
        genc_free(detail::address_of(block));
    }
};

template <class T, class U> bool operator==(const allocator<T> &, const allocator<U> &) noexcept
{
    return true;
}

template <class T, class U> bool operator!=(const allocator<T> &, const allocator<U> &) noexcept
{
    return false;
}

// A collected object. Its destructor never runs.
template <class T, class... Arguments> T *make(Arguments &&...arguments)
{
    return ::new (detail::allocate<T>(1)) T(std::forward<Arguments>(arguments)...);
}

// A collected object whose destructor runs as its finalizer: on another thread, and in no set
// order.
template <class T, class... Arguments> T *make_finalized(Arguments &&...arguments)
{
    T *object = make<T>(std::forward<Arguments>(arguments)...);
    auto destroy = [](void *block, void *) { static_cast<T *>(block)->~T(); };
    if (genc_finalize(detail::address_of(object), destroy, nullptr) == 0)
        return object;
    int error = errno;
    object->~T();
    errno = error;
    detail::fail();
}

} // namespace genc

#endif
