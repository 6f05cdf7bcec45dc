// Takes the place of libc++'s random_device, which opens /dev/urandom and so ends a program in an empty root folder.
#include <errno.h>
#include <sys/random.h>

#include <random>
#include <system_error>

std::random_device::random_device(const std::string &) : __f_(-1) {}

std::random_device::~random_device() {}

double std::random_device::entropy() const noexcept { return 32; }

unsigned std::random_device::operator()()
{
    unsigned value;
    while (getrandom(&value, sizeof value, 0) != sizeof value) {
        if (errno != EINTR)
            std::__throw_system_error(errno, "getrandom");
    }
    return value;
}
