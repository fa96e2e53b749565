"""Code that is shared with the guest. The wheel's build adds `codec` from guest-runtimes/python/_fuelbox."""
