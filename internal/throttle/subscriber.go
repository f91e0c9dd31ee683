package throttle

import "net/netip"

// Subscriber is the address that limits count against. One subscriber has a whole IPv6 /64.
func Subscriber(address netip.Addr) netip.Addr {
	if address = address.Unmap(); address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().Addr()
	}
	return address
}
