"""The commands' loader, with all of its options as keywords."""

from dataclasses import fields

from rdn.options.shared import MatrixOptions
from rdn.workflows import matrix_input


def load_matrix(matrix, **options):
    given = {
        each.name: options.pop(each.name) for each in fields(MatrixOptions) if each.name in options
    }
    return matrix_input.load_matrix(MatrixOptions(matrix, **given), **options)
